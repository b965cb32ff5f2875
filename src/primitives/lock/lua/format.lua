-- How a lock, read-write lock or semaphore is stored: one expiring key of MessagePack values.
--   'lock', format, the last token, holders, line
--   holder  {id, owner or false, mode, expiresAt, token}, and for a Redlock the token's stage: see settle.lua
--   waiter  {id, owner or false, mode, expiresAt, ticket, lease, channel, activeUntil}
-- A lock that was free when it was taken has a short form: 'lock', format, token, expiresAt, mode, then the bare id.
-- A mode is how many owners may hold at once, or 0 for a reader. Whatever has lapsed is dropped on reading.
local clock = require('../../../engine/lua/clock')
local entries = require('./entries')

local FORMAT = 1
local now, pack, dropLapsed, latest = clock.now, cmsgpack.pack, entries.dropLapsed, entries.latest

local function parse(text)
  local length, mark, format, token, holders, line = cmsgpack.unpack_limit(text, 5)
  if mark ~= 'lock' then return nil end
  if format > FORMAT then return nil, format end
  if type(holders) == 'number' then holders, line = { { text:sub(length + 1), false, line, holders, token } }, {} end
  return { token = token + 0, holders = dropLapsed(holders), line = dropLapsed(line) }
end

local function decode(text, key)
  local ok, lock, newer = pcall(parse, text)
  if newer then require('../../../engine/lua/newer-format')(key, newer) end
  return ok and lock or require('../../../engine/lua/batch').fail('CORRUPT_STATE', key .. ' does not hold a lock')
end

-- The key also stays until the clock has passed its last token, so that the next token is higher.
local function isNeeded(lock)
  return lock.holders[1] or lock.line[1] or lock.token >= clock.micros
end

local function encode(lock)
  local token, holders, line = lock.token, lock.holders, lock.line
  local life = latest(line, latest(holders, (token - token % 1000) / 1000 + 1)) - now
  return pack('lock', FORMAT, token, holders, line), life
end

return { FORMAT = FORMAT, decode = decode, isNeeded = isNeeded, encode = encode }
