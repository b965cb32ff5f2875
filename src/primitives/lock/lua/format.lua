-- How a lock, read-write lock or semaphore is stored: one expiring key of MessagePack values.
--   'lock', format, the last token, holders, line
--   holder  {id, owner or false, mode, expiresAt, token}, and for a Redlock the token's stage: see settle.lua
--   waiter  {id, owner or false, mode, expiresAt, ticket, lease, channel, activeUntil}
-- A lock that was free when it was taken has a short form: 'lock', format, token, expiresAt, mode, then the bare id.
-- A mode is how many owners may hold at once, or 0 for a reader. Whatever has lapsed is dropped on reading.
local batch = require('../../../engine/lua/batch')
local clock = require('../../../engine/lua/clock')

local FORMAT = 1
local now, pack = clock.now, cmsgpack.pack

local function dropLapsed(entries)
  local kept = 0
  for i = 1, #entries do
    local entry = entries[i]
    entries[i] = nil
    if entry[4] > now then
      kept = kept + 1
      entries[kept] = entry
    end
  end
  return entries
end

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
  return ok and lock or batch.fail('CORRUPT_STATE', key .. ' does not hold a lock')
end

local function latest(entries, instant)
  for i = 1, #entries do
    if entries[i][4] > instant then instant = entries[i][4] end
  end
  return instant
end

-- The key also stays until the clock has passed its last token, so that the next token is higher.
local function encode(lock)
  local token, holders, line = lock.token, lock.holders, lock.line
  local life = latest(line, latest(holders, (token - token % 1000) / 1000 + 1)) - now
  return pack('lock', FORMAT, token, holders, line), life
end

return { FORMAT = FORMAT, decode = decode, encode = encode }
