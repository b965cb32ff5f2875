-- The waiters of a lock, in the order of their tickets: the server's time when each first asked.
-- Only the oldest few of each client stand here. The others keep their tickets and join later, so the state
-- stays small however many wait.
local clock = require('../../../engine/lua/clock')
local find = require('./entries').find

local PLACE_LIFE, ACTIVE_FOR, PER_CLIENT, PER_CLIENT_IF_EXCLUSIVE, MAX_LINE = 1500, 250, 8, 4, 256
local line, now = { PLACE_LIFE = PLACE_LIFE }, clock.now

local function countOf(waiters, channel)
  local count = 0
  for i = 1, #waiters do
    if waiters[i][7] == channel then count = count + 1 end
  end
  return count
end

-- Takes a place or keeps it. A newcomer has no ticket yet. Gives false if there is no place for now.
function line.join(lock, id, owner, mode, lease, channel, ticket)
  local waiters = lock.line
  local waiter = find(waiters, id)
  if waiter then
    waiter[4] = now + PLACE_LIFE
    return true
  end
  local places = mode == 1 and PER_CLIENT_IF_EXCLUSIVE or PER_CLIENT
  if not ticket and countOf(waiters, channel) >= places then return false end
  local at = #waiters + 1
  while ticket and at > 1 and waiters[at - 1][5] > ticket do at = at - 1 end
  table.insert(waiters, at, { id, owner, mode, now + PLACE_LIFE, ticket or clock.micros, lease, channel, 0 })
  waiters[MAX_LINE + 1] = nil
  return at <= MAX_LINE
end

function line.leave(lock, id)
  local _, at = find(lock.line, id)
  if at then table.remove(lock.line, at) end
end

-- Notes that a client has just given a hold back, and so is alive.
function line.markActive(lock, channel)
  for _, waiter in ipairs(lock.line) do
    if waiter[7] == channel then waiter[8] = now + ACTIVE_FOR end
  end
end

return line
