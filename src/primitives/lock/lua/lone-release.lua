-- `release` for a call that has a batch to itself. Every waiter waits for it, and loading the engine's Lua would take
-- longer than its work. It has the arguments and replies of lock.lua, and leaves it a key that is missing or
-- unreadable, or that it may not write.
local OK_WITH_ONE_VALUE = 9

return function(objects, _, list)
  if list[4] then return nil end
  local format, key = require('./format'), KEYS[list[2]]
  local readable, lock = pcall(format.decode, redis.call('MGET', key)[1], key)
  if not readable then return nil end

  local messages = {}
  local function wake(channel, message) messages[#messages + 1] = { channel, message } end
  local held = require('./give-back')(lock, list[3], objects[1][3], wake)

  local saved
  if format.isNeeded(lock) then
    local text, life = format.encode(lock)
    saved = redis.pcall('SET', key, text, 'PX', string.format('%d', life)).ok
  else
    saved = redis.pcall('DEL', key) == 1
  end
  if not saved then return nil end
  for _, message in ipairs(messages) do redis.pcall('PUBLISH', message[1], message[2]) end
  return { OK_WITH_ONE_VALUE, held }
end
