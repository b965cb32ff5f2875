-- A deposit, withdrawal or transfer as the same step of many transactions. See engine/lua/columns.lua.
-- ledger.lua has the rule, and takes the calls that need an overdraft.
local readAhead = require('../../engine/lua/read-ahead')

local column, MOVED, MAX = {}, 1 + 8 * 2, 2 ^ 53 - 1

function column.reads(ledger, list, first, last, stride)
  local accounts, count, from, to = {}, 0, false, false
  for at = first, last, stride do
    if list[at + 1] ~= from then count, from, accounts[count + 1] = count + 1, list[at + 1], list[at + 1] end
    if list[at + 2] ~= to then count, to, accounts[count + 1] = count + 1, list[at + 2], list[at + 2] end
  end
  readAhead(ledger.balances, accounts, count)
end

function column.decide(ledger, list, first, last, stride)
  local balances, after, replies, n = ledger.balances, {}, { MOVED }, 1
  for at = first, last, stride do
    local from, to, amount = list[at + 1], list[at + 2], list[at + 3]
    local source, target = from and (after[from] or balances[from]), to and (after[to] or balances[to])
    if from and not (source and source >= amount) then return replies, at end
    if to and not (target and target <= MAX - amount) then return replies, at end
    source, target = from and source - amount, to and target + amount
    after[from], after[to] = source, target
    replies[n + 1] = source
    replies[n + 2], n = target, n + 2
  end
  return replies
end

function column.apply(ledger, list, first, last, stride, replies, count)
  local balances, log, n = ledger.balances, ledger.log, 1
  local kind, logged = not list[first + 1] and 'deposit' or not list[first + 2] and 'withdraw' or 'transfer', #log
  for at = first, last, stride do
    local from, to, source, target = list[at + 1], list[at + 2], replies[n + 1], replies[n + 2]
    if from then balances[from] = source end
    if to then balances[to] = target end
    logged, n = logged + 1, n + 2
    log[logged] = { kind, false, from, to, list[at + 3], source, target, count > 3 and list[at + 4] }
  end
end

return column
