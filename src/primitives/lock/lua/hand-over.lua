-- Hands the lock to the first waiters that fit. Gives true if there were any. `wake` is as in engine/lua/wake.lua.
-- An active client gets the whole lease in its message. Any other might be dead, so it has to claim the hold
-- before its place would have lapsed.
local clock = require('../../../engine/lua/clock')
local holders = require('./holders')

local now = clock.now

-- An owner's other waiters re-enter with it, wherever they stand.
local function bringForward(waiters, owner, mode)
  local front = 1
  for i = 1, #waiters do
    if waiters[i][2] == owner and waiters[i][3] == mode then
      table.insert(waiters, front, table.remove(waiters, i))
      front = front + 1
    end
  end
end

return function(lock, wake, caller)
  local moved = false
  while lock.line[1] do
    local id, owner, mode, placeEnd, _, lease, channel, activeUntil = unpack(lock.line[1])
    local active = activeUntil > now
    local expiresAt = active and now + lease or placeEnd
    local hold = owner and holders.reenter(lock, id, owner, mode, expiresAt)
      or holders.enter(lock, id, owner, mode, expiresAt)
    if not hold then break end
    table.remove(lock.line, 1)
    if owner then bringForward(lock.line, owner, mode) end
    if id ~= caller then wake(channel, active and string.format('%s %d %d', id, hold[5], clock.micros) or id) end
    moved = true
  end
  return moved
end
