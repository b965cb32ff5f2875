-- Runs the steps of one transaction, from `at` to `last` in batch.steps.
-- Gives true and the steps' replies, or false, the reply of the step that refused and its position.
local append = require('./reply')
local batch = require('./batch')
local forms = require('./forms')

-- Transactions share one list for their steps' replies, because growing a table costs more than copying one.
local steps, replies, unpack = {}, {}, unpack

function steps.reads(at, last)
  local list = batch.steps
  while at <= last do
    local form, from = forms[list[at]], at + 1
    at = from + form.count
    if form.reads then form.reads(form.object, unpack(list, from, at - 1)) end
  end
end

local function refuse(position, ...)
  local refusal = {}
  append(refusal, 0, ...)
  return false, refusal, position
end

function steps.run(at, last)
  local list, n, position = batch.steps, 0, 0
  local firstReplayed, anyApplied
  while at <= last do
    local form, from = forms[list[at]], at + 1
    at = from + form.count
    local status, a, b, c, d, e = form.run(form.object, unpack(list, from, at - 1))
    if status == true then
      anyApplied = true
    elseif status == batch.REPLAYED then
      firstReplayed = firstReplayed or position
    elseif status == batch.AGAIN then
      return status
    else
      return refuse(position, status, a, b, c, d, e)
    end
    -- New steps beside one that was done before would not be all or nothing: think of paying twice for one order.
    if firstReplayed and anyApplied then return refuse(firstReplayed, batch.DUPLICATE) end
    n, position = append(replies, n, status, a, b, c, d, e), position + 1
  end
  return anyApplied or batch.REPLAYED, { unpack(replies, 1, n) }
end

return steps
