-- A deposit, withdrawal or transfer as the same step of many transactions. See engine/lua/columns.lua.
-- ledger.lua has the rule, and takes the calls that need an overdraft.
local views = require('../../engine/lua/view')

local column, MOVED, MAX = {}, 1 + 8 * 2, 2 ^ 53 - 1

function column.reads(ledger, list, first, last, stride)
  local wants = views.inside(ledger.balances)
  for at = first, last, stride do
    local from, to = list[at + 1], list[at + 2]
    if from then wants[from] = true end
    if to then wants[to] = true end
  end
end

function column.doubtful(ledger, list, first, last, stride)
  local balances, after = ledger.balances, {}
  for at = first, last, stride do
    local from, to, amount = list[at + 1], list[at + 2], list[at + 3]
    if from then
      local source = after[from] or balances[from]
      if not source or source < amount then return at end
      after[from] = source - amount
    end
    if to then
      local target = after[to] or balances[to]
      if not target or target > MAX - amount then return at end
      after[to] = target + amount
    end
  end
end

function column.apply(ledger, list, first, last, stride, count)
  local balances, log, replies, n = ledger.balances, ledger.log, {}, 0
  local kind, logged = not list[first + 1] and 'deposit' or not list[first + 2] and 'withdraw' or 'transfer', #log
  for at = first, last, stride do
    local from, to, amount = list[at + 1], list[at + 2], list[at + 3]
    local source, target = from and balances[from] - amount, to and balances[to] + amount
    if from then balances[from] = source end
    if to then balances[to] = target end
    logged = logged + 1
    log[logged] = { kind, false, from, to, amount, source, target, count > 3 and list[at + 4] }
    replies[n + 1] = MOVED
    replies[n + 2] = source
    replies[n + 3], n = target, n + 3
  end
  return replies
end

return column
