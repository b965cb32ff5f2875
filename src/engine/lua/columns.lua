-- Runs like transactions step by step: all their deductions, then all their payments. For transactions that succeed,
-- and whose steps are on different objects, that is the same as one after the other, and needs no undo.
-- An operation's `column` exports functions of (object, list, first, last, stride), for calls that lie `stride` apart:
--   reads     names what they will read, if anything
--   doubtful  gives the position of the first that may not succeed after those before it, and changes nothing
--   apply     makes calls that are not in doubt, and gives their replies. It also gets the number of arguments.
-- Reply: true and each step's replies, which the later transactions share by answering SAME.
local batch = require('./batch')
local forms = require('./forms')

local list = batch.steps

local function bind(steps, stride)
  local function call(step, method, row, rows)
    local first = row + step.offset
    return step.column[method](step.form.object, list, first, first + (rows - 1) * stride, stride, step.form.count)
  end
  local columns = {}

  function columns.reads(row, rows)
    for i = 1, #steps do
      if steps[i].column.reads then call(steps[i], 'reads', row, rows) end
    end
  end

  -- How many rows from `row` on will succeed. What is unreadable is left for the transaction that meets it.
  function columns.sure(row, rows)
    for i = 1, #steps do
      local readable, doubtful = pcall(call, steps[i], 'doubtful', row, rows)
      if not readable then return 0 end
      if doubtful then rows = (doubtful - row - steps[i].offset) / stride end
    end
    return rows
  end

  function columns.apply(row, rows, replies, n)
    replies[n + 1] = 1 + 8 * #steps
    for i = 1, #steps do replies[n + 1 + i] = call(steps[i], 'apply', row, rows) end
    for i = n + #steps + 2, n + #steps + rows do replies[i] = batch.SAME end
    return n + #steps + rows
  end
  return columns
end

local function find(first, last)
  local steps, used, at = {}, {}, first
  while at <= last do
    local form = forms[list[at]]
    if not form.column or used[form.key] then return false end
    steps[#steps + 1], used[form.key] = { form = form, column = require(form.column), offset = at - first }, true
    at = at + 1 + form.count
  end
  return #steps > 1 and bind(steps, last - first + 1)
end

local found = {}

-- The columns of the transactions whose first row lies from `first` to `last`, or false if they have none.
local function of(first, last)
  if found[first] == nil then found[first] = find(first, last) end
  return found[first]
end

return { of = of }
