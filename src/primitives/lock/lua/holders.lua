-- Who may hold a lock. Each hold is an entry with its own expiry, so an owner's hold count is its number of
-- entries. They share a token and lie side by side.
local clock = require('../../../engine/lua/clock')

local READ, MAX_OWNERS, MAX_HOLDS = 0, 1000, 2000
local holders = {}

function holders.owners(list)
  local count, token = 0, nil
  for i = 1, #list do
    if list[i][5] ~= token then count, token = count + 1, list[i][5] end
  end
  return count
end

-- A writer holds alone, so only the entries of the first owner can be one.
function holders.writing(list)
  for i = 1, #list do
    if list[i][5] ~= list[1][5] then break end
    if list[i][3] ~= READ then return true end
  end
  return false
end

local function hasRoom(list, mode)
  if mode == READ and holders.writing(list) then return false end
  local limit = mode == READ and MAX_OWNERS or mode
  return #list < limit or holders.owners(list) < limit
end

-- Adds a hold beside one of the same owner, and gives it. A reader cannot become a writer this way.
-- Gives nil and true if the lock can take no more holds.
function holders.reenter(lock, id, owner, mode, expiresAt)
  local list = lock.holders
  for i = 1, #list do
    local other = list[i]
    if (other[2] or other[1]) == owner and (other[3] ~= READ or mode == READ) then
      if #list >= MAX_HOLDS then return nil, true end
      table.insert(list, i, { id, owner, mode, expiresAt, other[5], other[6] })
      return list[i]
    end
  end
end

-- Adds a new owner if there is room, and gives its hold.
function holders.enter(lock, id, owner, mode, expiresAt)
  local list = lock.holders
  if list[1] and not hasRoom(list, mode) then return nil end
  lock.token = lock.token < clock.micros and clock.micros or lock.token + 1
  local hold = { id, owner, mode, expiresAt, lock.token }
  list[#list + 1] = hold
  return hold
end

-- Milliseconds until the first hold lapses, or `limit` if that is less.
function holders.firstLapse(list, limit)
  for i = 1, #list do limit = math.min(limit, list[i][4] - clock.now) end
  return limit
end

return holders
