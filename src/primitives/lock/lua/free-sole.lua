-- Gives back locks that are still in the short form of format.lua, since nobody has waited, with no table for a call.
-- It stops at the first call that is anything else, and leaves it to release.lua.
local clock = require('../../../engine/lua/clock')
local state = require('./state')
local views = require('../../../engine/lua/view')

local OK_WITH_ONE_VALUE, RELEASE_SIZE = 9, 3
local KEYS, locks, opened, micros = KEYS, state.locks, state.opened, clock.micros
local wants, raws = views.inside(locks)

local function readsAll(_, list, at)
  local form = list[at]
  while list[at] == form do
    wants[KEYS[list[at + 1]]] = true
    at = at + RELEASE_SIZE
  end
  return at
end

-- What comes before the id in a short form that is live, and whose token the clock has passed.
local function headOf(text, id)
  -- Spares a long form from being unpacked twice.
  if text:sub(-#id) ~= id then return false end
  local ok, length, mark, format, token, expiresAt = pcall(cmsgpack.unpack_limit, text, 5)
  local short = ok and mark == 'lock' and format == state.FORMAT and type(expiresAt) == 'number'
  return short and type(token) == 'number' and token < micros and expiresAt > clock.now and text:sub(1, length)
end

-- Locks that were taken in one batch share their head.
local function runAll(_, list, at, replies, n)
  local form, head = list[at], false
  while list[at] == form do
    local key, id = KEYS[list[at + 1]], list[at + 2]
    local text = not opened[key] and raws[key]
    if not text then break end
    if not head or text ~= head .. id then
      head = headOf(text, id)
      if not head or text ~= head .. id then break end
    end
    locks[key], opened[key] = false, true
    replies[n + 1], replies[n + 2] = OK_WITH_ONE_VALUE, 1
    at, n = at + RELEASE_SIZE, n + 2
  end
  return at, n
end

return { readsAll = readsAll, runAll = runAll }
