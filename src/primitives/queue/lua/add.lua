-- add: stores a waiting job.
-- Arguments: its JSON, a delay, an instant or false, and for a caller's id its field and a fingerprint of the rest.
-- Replies: true, the field and the due time; the same and the job's state for a replay.
local batch = require('../../../engine/lua/batch')
local clock = require('../../../engine/lua/clock')
local staging = require('../../../engine/lua/staging')
local views = require('../../../engine/lua/view')
local changes = require('./changes')
local jobs = require('./jobs')
local name = require('./name')
local queues = require('./queue')

local now, MAX_INLINE, NEVER = clock.now, jobs.MAX_INLINE, jobs.NEVER

local function reads(queue, _, _, _, field)
  if field then views.want(queue.records, field) end
end

local function run(queue, json, delay, at, field, fingerprint)
  local first = field and jobs.find(queue, field)
  if first then
    if batch.inTransaction then return batch.DUPLICATE end
    if first[jobs.FINGERPRINT] ~= fingerprint then return batch.CONFLICT end
    return batch.REPLAYED, field, first[jobs.FIRST_DUE_AT], jobs.state(first)
  end

  if not queue.texts.format then queues.create(queue) end
  local dueAt, ticket = at or now + delay, queues.ticket(queue)
  local data = #json > MAX_INLINE and #json or json
  local job
  if field then
    job = { NEVER, 'waiting', dueAt, data, dueAt, 0, false, false, name(ticket, ' '), fingerprint, dueAt }
  else
    field = name(ticket, queue.suffix)
    job = { NEVER, 'waiting', dueAt, data, dueAt, 0, false, false }
  end
  if data ~= json then staging.put(queue.texts, jobs.dataField(field), json) end
  changes.store(queue, field, job)
  return true, field, dueAt
end

return { add = { reads = reads, run = run } }
