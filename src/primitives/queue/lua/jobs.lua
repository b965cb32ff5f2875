-- A job is a record in the field `job:<id>`, and an entry in the sorted set of its state, scored by its TIME.
-- Rules name a job by its field, which spares Lua the joins.
local batch = require('../../../engine/lua/batch')
local now = require('../../../engine/lua/clock').now

-- Positions in a record. The first says until when ids.lua keeps it. TIME is when the job is due, when its lease
-- ends or when it died. Only a caller's id has the last three. DATA is the JSON, or above MAX_INLINE its size: it then
-- lies in `data:<id>`, so that a change of state does not copy it.
local jobs = {
  STATE = 2, TIME = 3, DATA = 4, DUE_AT = 5, ATTEMPTS = 6, TOKEN = 7, ERROR = 8,
  TICKET = 9, FINGERPRINT = 10, FIRST_DUE_AT = 11, NEVER = 2 ^ 53 - 1, MAX_INLINE = 512,
}
local SPACE, byte = 32, string.byte

function jobs.dataField(field)
  return 'data:' .. field:sub(5)
end

-- Entries start with `job:<ticket>`, so that equal times sort in the order added. The field of a generated id does
-- so already; that of a caller's id follows after a space.
function jobs.entryOf(field, job)
  local ticket = job[jobs.TICKET]
  return ticket and ticket .. field or field
end

function jobs.fieldOf(entry)
  return byte(entry, 19) == SPACE and entry:sub(20) or entry
end

function jobs.find(queue, field)
  local job = queue.records[field]
  if job and not job[jobs.ATTEMPTS] then
    batch.fail('CORRUPT_STATE', 'a job in ' .. queue.keys.root .. ' is unreadable')
  end
  return job and job[1] > now and job
end

-- The state that callers see. A job whose lease has run out is due again.
function jobs.state(job)
  if not job then return 'not-found' end
  local state = job[jobs.STATE]
  if state == 'dead' or state == 'completed' then return state end
  return job[jobs.TIME] <= now and 'due' or state == 'waiting' and 'delayed' or 'active'
end

return jobs
