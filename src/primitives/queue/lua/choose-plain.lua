-- choose.lua for a page of plain jobs on their first attempt, which it writes straight to Redis.
-- It gives nil for any other page, and the model test covers both.
local staging = require('../../../engine/lua/staging')
local views = require('../../../engine/lua/view')
local jobs = require('./jobs')
local payloads = require('./payloads')
local plain = require('./plain')

staging.uses({ ZREMRANGEBYRANK = 3 })

local rawget, sub, type, unpackSome = rawget, string.sub, type, cmsgpack.unpack_limit
local UNTRIED = plain.tail(0, false)

local function prepare(queue, fields, token, leaseEnd)
  local raws = redis.call('HMGET', queue.keys.root, unpack(fields))
  local head, tail, score = plain.head('active', leaseEnd), plain.tail(1, token), string.format('%d', leaseEnd)
  local leased, records, entries, size = {}, {}, {}, 0
  local _, known = views.inside(queue.records)
  for i = 1, #fields do
    local field, raw = fields[i], raws[i]
    -- What the view has read ahead would go stale.
    if not raw or rawget(known, field) ~= nil then return end
    local dataAt, _, state = unpackSome(raw, 3, 1)
    local tailAt, data, dueAt = unpackSome(raw, 2, dataAt)
    if state ~= 'waiting' or type(data) ~= 'string' or sub(raw, tailAt + 1) ~= UNTRIED then return end
    size = size + #data + #field
    leased[4 * i - 3] = field
    leased[4 * i - 2] = data
    leased[4 * i - 1] = 1
    leased[4 * i] = dueAt
    records[2 * i - 1], entries[2 * i - 1] = field, score
    records[2 * i], entries[2 * i] = head .. sub(raw, dataAt + 1, tailAt) .. tail, field
  end
  if payloads.reserve(size) then return leased, records, entries end
end

return function(queue, fields, token, leaseEnd)
  if not fields[1] or jobs.fieldOf(fields[1]) ~= fields[1] then return end
  local readable, leased, records, entries = pcall(prepare, queue, fields, token, leaseEnd)
  if not (readable and leased) then return end
  return leased, #fields, function()
    staging.spread('HSET', queue.keys.root, records, #records)
    staging.spread('ZADD', queue.keys.active, entries, #entries)
    redis.call('ZREMRANGEBYRANK', queue.keys.waiting, 0, #fields - 1)
  end
end
