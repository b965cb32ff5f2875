-- Ends a hold, or takes a waiter out of the line, and hands the lock on. Gives 1 if it was held, or else 0.
local find = require('./entries').find

return function(lock, id, channel, wake)
  local hold, at = find(lock.holders, id)
  if hold then table.remove(lock.holders, at) end
  if lock.line[1] then
    local line = require('./line')
    if hold then line.markActive(lock, channel) else line.leave(lock, id) end
    require('./hand-over')(lock, wake)
  end
  return hold and 1 or 0
end
