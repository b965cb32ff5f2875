-- `consume` on a plain token bucket, for a call that has a batch to itself. See engine/lone.ts.
-- It is plain-bucket.lua for one call and for the digits of format.lua. The model test holds all to the same answers.
-- Key: the bucket. ARGV: deadline, horizon, units, period, burst, mostCount, cost. Replies: those of limiter.lua.
local DONE, OFF_CLOCK, ADMITTED, REFUSED, AGAIN = 0, 1, 1 + 8 * 2, 8 * 3, 4
local now, args = require('../../../engine/lua/clock').now, ARGV

local left = args[1] - now
if left < 0 or left > args[2] + 0 then return { OFF_CLOCK, now } end

local units, period, burst, cost = args[3] + 0, args[4] + 0, args[5] + 0, args[7] + 0
local text, at, count = redis.call('MGET', KEYS[1])[1], now, 0
if text then
  if #text ~= 19 or not text:find('^[0-9]*$') then return { DONE, now, AGAIN } end
  at, count = text:sub(1, 13) + 0, text:sub(14) + 0
  if at > now or count > args[6] + 0 then return { DONE, now, AGAIN } end
end

local debt, ceil = count * period - (now - at) * units, math.ceil
if debt <= 0 then debt, at = 0, now end
local remaining, lacking = burst - ceil(debt / period), debt + (cost - burst) * period
if lacking > 0 then return { DONE, now, REFUSED, remaining, ceil(debt / units), ceil(lacking / units) } end

debt = debt + cost * period
local rest, life = (now - at) % period, ceil(debt / units)
local digits = string.format('%013d%06d', now - rest, (debt + rest * units) / period)
redis.call('SET', KEYS[1], digits, 'PX', string.format('%d', life))
return { DONE, now, ADMITTED, remaining - cost, life }
