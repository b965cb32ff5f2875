-- Adds plain jobs, which cannot be refused. Nothing else can know their fields yet, so they go straight to Redis.
local now = require('../../../engine/lua/clock').now
local staging = require('../../../engine/lua/staging')
local name = require('./name')
local plain = require('./plain')
local queues = require('./queue')

local ADDED, pack, marks = 1 + 8 * 2, cmsgpack.pack, plain.marks

-- Whether the queue exists. It reads all that `store` will, so what is unreadable raises here.
local function ready(queue)
  return queue.texts.format and queues.nextTicket(queue), queue.numbers.alarm
end

-- Stores the jobs of the calls that lie `stride` apart, and adds their replies after position n.
local function store(queue, list, first, last, stride, replies, n, withHeaders)
  local ticket, suffix, records, entries, count = queues.nextTicket(queue), queue.suffix, {}, {}, 0
  local time, score, head, tail
  for at = first, last, stride do
    local json, dueAt, field = list[at + 1], list[at + 3] or now + list[at + 2], name(ticket, suffix)
    if dueAt ~= time then
      head, tail = plain.head('waiting', dueAt), pack(dueAt) .. plain.tail(0, false)
      time, score = dueAt, string.format('%d', dueAt)
      queues.announce(queue, dueAt)
    end
    records[count + 1], entries[count + 1] = field, score
    records[count + 2], entries[count + 2] = head .. (marks[#json] or plain.mark(json)) .. json .. tail, field
    if withHeaders then n, replies[n + 1] = n + 1, ADDED end
    replies[n + 1] = field
    replies[n + 2] = dueAt
    n, count, ticket = n + 2, count + 2, ticket + 1
  end
  if count > 0 then queue.numbers.ticket = ticket - 1 end
  staging.spread('HSET', queue.keys.root, records, count)
  staging.spread('ZADD', queue.keys.waiting, entries, count)
  return n
end

return { ADDED = ADDED, ready = ready, store = store }
