-- The locks that a batch has read, each as {token, holders, line}. See format.lua.
-- The rules that write are never steps and never refuse, so they change the state in place and need no undo.
local format = require('./format')
local strings = require('../../../engine/lua/strings')

local locks = strings(format.decode, format.encode)

-- The keys whose state is in the view, which take-sole.lua and free-sole.lua must leave alone.
local opened = {}

local function read(key)
  opened[key] = true
  return locks[key]
end

local function save(key, lock)
  locks[key] = format.isNeeded(lock) and lock or false
end

return { FORMAT = format.FORMAT, locks = locks, opened = opened, read = read, save = save }
