-- Acks consecutive plain jobs straight in Redis. It leaves all others to lease.lua, and the model test covers both.
local batch = require('../../../engine/lua/batch')
local now = require('../../../engine/lua/clock').now
local decode = require('../../../engine/lua/codecs').LIST.decode
local staging = require('../../../engine/lua/staging')
local views = require('../../../engine/lua/view')

local ACKED, SAME, SIZE, EMPTY_LIST = 1 + 8, batch.SAME, 3, string.char(0x90)
local rawget, type, unpackSome = rawget, type, cmsgpack.unpack_limit

-- Notes the token of each plain job that is held, and hands the other records to the view.
local function readsAll(queue, list, at)
  local form, fields, count = list[at], {}, 0
  local _, known = views.inside(queue.records)
  repeat
    count, fields[count + 1], at = count + 1, list[at + 1], at + SIZE
  until list[at] ~= form
  local raws, holders = redis.call('HMGET', queue.keys.root, unpack(fields)), queue.holders
  for i = 1, count do
    local raw, field = raws[i], fields[i]
    local _, _, _, time, data, _, _, token, _, ticket = unpackSome(raw or EMPTY_LIST, 9, 1)
    if token and not ticket and type(data) == 'string' and time > now then
      holders[field] = token
    else
      known[field] = raw and decode(raw)
    end
  end
  return at
end

local function runAll(queue, list, at, replies, n)
  local form, records, holders, done, count, previous = list[at], queue.records, queue.holders, {}, 0, nil
  local _, known = views.inside(records)
  while list[at] == form do
    local field, token = list[at + 1], list[at + 2]
    -- What the view has not met is as it was when the script began.
    if holders[field] ~= token or rawget(records, field) ~= nil or rawget(known, field) ~= nil then break end
    known[field], done[count + 1] = false, field
    if token == previous then
      replies[n + 1], n = SAME, n + 1
    else
      replies[n + 1], replies[n + 2], n = ACKED, token, n + 2
    end
    at, count, previous = at + SIZE, count + 1, token
  end
  staging.spread('HDEL', queue.keys.root, done, count)
  staging.spread('ZREM', queue.keys.active, done, count)
  return at, n
end

return { readsAll = readsAll, runAll = runAll }
