-- poll: takes back the jobs whose leases ran out, and leases those that are due.
-- Arguments: the most jobs to lease, and whether the caller sleeps when it gets fewer.
-- Reply: true, {field, JSON, attempt, due time, ...}, the leases' token, and the milliseconds until there may be more.
local batch = require('../../../engine/lua/batch')
local clock = require('../../../engine/lua/clock')
local staging = require('../../../engine/lua/staging')
local choosePlain = require('./choose-plain')
local jobs = require('./jobs')
local listing = require('./listing')
local queues = require('./queue')

local NEVER, now = jobs.NEVER, clock.now

-- When the next lease ends, once the lapsed ones are taken back.
local function nextLeaseEnd(queue)
  local nextEnd = listing.timeAt(queue, 'active', 0) or NEVER
  if nextEnd > now or batch.allowance() == 0 then return nextEnd end
  require('./sweep')(queue)
  return listing.timeAt(queue, 'active', 0) or NEVER
end

local function run(queue, limit, sleeps)
  staging.save()
  local nextEnd = nextLeaseEnd(queue)
  local entries, leaseEnd = listing.entries(queue, 'waiting', now, 0, limit), now + queue.lease
  local token = #entries > 0 and queues.ticket(queue)
  local leased, passed, write = choosePlain(queue, entries, token, leaseEnd)
  if not leased then leased, passed, write = require('./choose')(queue, entries, token, leaseEnd) end
  local more = listing.more(entries, passed, limit)
  local nextDue = not more and nextEnd > now and (listing.timeAt(queue, 'waiting', passed) or NEVER)
  if nextDue and sleeps and queue.texts.format and queue.numbers.alarm ~= nextDue then
    staging.put(queue.numbers, 'alarm', nextDue)
  end
  write()
  token = #leased > 0 and token
  return true, leased, token, nextDue and math.min(nextDue, nextEnd, token and leaseEnd or NEVER) - now or 0
end

return { poll = { run = run } }
