-- `consume` for the commonest limiter: one token bucket, no penalty, and products that a double holds exactly.
-- It is token-bucket.lua as one loop on locals, with the arguments and replies of limiter.lua, to which it leaves
-- any batch that holds something else. The model test holds both to the same answers.
local format = require('./format')
local now = require('../../../engine/lua/clock').now
local spell = require('../../../engine/lua/spell')

local ADMITTED, REFUSED = 1 + 8 * 2, 8 * 3

local function save(texts, lives)
  local call, keys = redis.call, KEYS
  for position, life in pairs(lives) do call('SET', keys[position], texts[position], 'PX', spell(life)) end
end

return function(objects, forms, list)
  -- redatom-ignore unbounded-unpack -- a batch has at most 256 calls
  local texts, lives, replies, n, i = redis.call('MGET', unpack(KEYS)), {}, {}, 0, 1
  local decode, encode, form, rule = format.decodePlain, format.encodePlain, nil, nil
  while list[i] do
    if list[i] ~= form then form, rule = list[i], objects[forms[list[i]][1]][3].rules[1] end
    local units, period, burst = rule.units, rule.period, rule.burst
    local position, cost, at, count = list[i + 1], list[i + 2], now, 0
    if texts[position] then at, count = decode(texts[position]) end
    if not at or at > now or count > rule.mostCount or cost > burst then return nil end
    -- -n stands for n more copies. `batch.following` would change the list, which limiter.lua may yet need.
    local copies = list[i + 3] and list[i + 3] < 0 and -list[i + 3] or 0
    i = i + (copies > 0 and 4 or 3)

    -- The debt is in parts of a token, `period` to the whole, of which `units` come back in each millisecond.
    local debt = count * period - (now - at) * units
    if debt <= 0 then debt, at = 0, now end
    local remaining, admitted, resetAfter = burst - (debt + -debt % period) / period, false
    for _ = 0, copies do
      local fits = cost <= remaining
      if fits then admitted, debt, remaining = true, debt + cost * period, remaining - cost end
      resetAfter = (debt + -debt % units) / units
      replies[n + 1] = fits and ADMITTED or REFUSED
      replies[n + 2] = remaining
      replies[n + 3] = resetAfter
      n = n + 3
      if not fits then
        local lacking = debt + (cost - burst) * period
        replies[n + 1], n = (lacking + -lacking % units) / units, n + 1
      end
    end

    if admitted then
      local rest = (now - at) % period
      texts[position] = encode(rule.per, now - rest, (debt + rest * units) / period)
      lives[position] = resetAfter
    end
  end
  save(texts, lives)
  return replies
end
