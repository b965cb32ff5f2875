-- Stages changes to a job's record and its entry together. See jobs.lua.
local now = require('../../../engine/lua/clock').now
local ids = require('../../../engine/lua/ids')
local spell = require('../../../engine/lua/spell')
local put = require('../../../engine/lua/staging').put
local jobs = require('./jobs')
local queues = require('./queue')

local changes = {}
local STATE, TIME, entryOf = jobs.STATE, jobs.TIME, jobs.entryOf

-- Stores a job, and enters it in the set of its state.
function changes.store(queue, field, job)
  local state, time = job[STATE], job[TIME]
  put(queue.records, field, job)
  put(queue[state], entryOf(field, job), spell(time))
  if state == 'waiting' then queues.announce(queue, time) end
end

-- Takes a job out of its set, and gives a copy in another state, to be changed further and stored.
function changes.move(queue, field, job, state, time)
  put(queue[job[STATE]], entryOf(field, job), false)
  local moved = { unpack(job) }
  moved[STATE], moved[TIME], moved[jobs.TOKEN] = state, time, false
  if state == 'waiting' then moved[jobs.DUE_AT] = time end
  return moved
end

-- Removes a job. A completed one leaves a record that keeps a caller's id taken.
function changes.remove(queue, field, job, completed)
  put(queue[job[STATE]], entryOf(field, job), false)
  if type(job[jobs.DATA]) == 'number' then put(queue.texts, jobs.dataField(field), false) end
  if not (completed and job[jobs.TICKET]) then return put(queue.records, field, false) end
  local record = { queue.ids.expiresAt, 'completed', now, false, unpack(job, jobs.DUE_AT) }
  record[jobs.TOKEN] = false
  ids.keep(queue.ids, field, record)
end

return changes
