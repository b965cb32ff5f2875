-- Offers a Redlock's token to one server, where an acquire only proposes one. The first offer settles the token of
-- all holds, which have one owner. A later one changes it only by naming the token that it replaces.
-- Gives the settled token, or 0 if the id has no hold.
local state = require('./state')

return function(key, id, token, replaces)
  local lock = state.read(key)
  local hold = lock and state.find(lock.holders, id)
  if not hold then return true, 0 end
  if not hold[6] or hold[5] == replaces then
    for _, each in ipairs(lock.holders) do each[5], each[6] = token, true end
    lock.token = math.max(lock.token, token)
    state.save(key, lock)
  end
  return true, hold[5]
end
