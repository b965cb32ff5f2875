-- atomically: runs steps as one call, so that a refusal undoes them all. Replies: those of steps.lua or columns.lua.
-- Keys: the scope's ids, if the call has an id. Arguments: where its steps begin and end in batch.steps.
-- Its copies are transactions with steps of the same forms, which follow there. Each is a row of their table.
local batch = require('./batch')
local steps = require('./steps')

-- Fewer rows do not repay setting up their columns.
local SIZE, FEW = 3, 4
-- The call that is running, where its next row begins, and from where columns are worth a try.
local current, row, retry

local function open(keys, remember)
  if not keys[1] then return {} end
  local root = require('./root')
  return { key = keys[1], header = root.open(keys[1]), ids = require('./ids').open(keys[1], remember) }
end

local function run(scope, first, last)
  if scope.key and not scope.header.format then require('./root').create(scope.header, scope.key) end
  local at = first == current and row or first
  current, row = first, at + (last - first) + 1
  batch.inTransaction, batch.transactions = true, batch.transactions + 1
  local status, values, position = steps.run(at, row - 1)
  batch.inTransaction = false
  return status, values, position
end

-- Where a call's steps begin, the length of a row, how many rows are left, and the columns if they are worth it.
local function tableOf(list, at)
  local first, last, rows = list[at + 1], list[at + 2], 1 + batch.copies(list, at + SIZE)
  return first, last - first + 1, rows, rows > FEW and require('./columns-of')(first, last)
end

local function readsAll(_, list, at)
  local first, stride, rows, columns = tableOf(list, at)
  if columns then columns.reads(first, rows) else steps.reads(first, first + rows * stride - 1) end
  return at + SIZE
end

local function runAll(_, list, at, replies, n)
  local first, stride, rows, columns = tableOf(list, at)
  if not columns then return at, n end
  if first ~= current then current, row, retry = first, first, first end
  if row < retry then return at, n end
  local sure = columns.decide(row, rows)
  if sure <= FEW then
    retry = row + (FEW + 1) * stride
    return at, n
  end
  n, row = columns.apply(row, sure, replies, n), row + sure * stride
  return batch.following(list, at, at + SIZE, sure), n
end

return {
  open = open,
  atomically = { reads = function(_, ...) steps.reads(...) end, run = run, readsAll = readsAll, runAll = runAll },
}
