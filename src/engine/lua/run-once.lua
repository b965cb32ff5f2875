-- Runs a script's work under its receipt, with the arguments of envelope.lua. Gives the outcome and the reply.
local receipts = require('./receipts')

return function(work, client, number, stillOpen, cancel, deadline, inTime)
  local DONE, OFF_CLOCK, CANCELLED, STALE = 0, 1, 2, 3
  local record = receipts.read(client, number, stillOpen)
  local receipt = record.open[number]
  if not receipt then return STALE end
  if receipt == true and not inTime then return OFF_CLOCK end

  local full = receipts.begin(record, deadline)
  local outcome, reply
  if receipt ~= true then
    outcome, reply = receipt, receipts.reply(record, number)
    if reply == nil then return STALE end
  elseif cancel then
    outcome, reply = CANCELLED, false
  else
    outcome, reply = DONE, work(true, full)
  end
  receipts.save(record, number, outcome, reply)
  return outcome, reply
end
