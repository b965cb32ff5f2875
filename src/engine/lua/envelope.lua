-- Decides whether a script may run, and wraps its reply. work(writes, full) gives integers, strings, false or lists.
-- ARGV[1]: {deadline (0 for a read), horizon (how far ahead a deadline may lie), whether to time it, client, number,
--   open numbers, whether to cancel}.
-- Reply: {outcome, the server's time, what `work` returned, microseconds taken}.
return function(work)
  local DONE, OFF_CLOCK = 0, 1
  local now = require('./clock').now
  local deadline, horizon, timed, client, number, stillOpen, cancel = unpack(cjson.decode(ARGV[1]))
  local stopwatch = timed and require('./stopwatch')
  local inTime = deadline == 0 or (now <= deadline and deadline <= now + horizon)

  local outcome, reply = OFF_CLOCK, false
  if client then
    outcome, reply = require('./run-once')(work, client, number, stillOpen, cancel, deadline, inTime)
  elseif inTime then
    outcome, reply = DONE, work(deadline ~= 0, false)
  end
  return { outcome, now, reply or false, stopwatch and stopwatch.elapsed() or 0 }
end
