-- strings(decode, encode) gives a view from key to value, for state that lives in one expiring key per name.
-- decode(text, key) gives a value or fails the call; encode(value) gives the text and its life in milliseconds.
-- Call it once, at the top of a module, so that all calls in a batch share the view.
local spell = require('./spell')
local staging = require('./staging')
local views = require('./view')

staging.uses({ SET = 2, DEL = 1 })

local function fetch(_, keys, from, to)
  return redis.call('MGET', unpack(keys, from, to))
end

local function write(self, changes)
  local call, encode, deleted, count = redis.call, self.encode, {}, 0
  for key, value in pairs(changes) do
    if value then
      local text, life = encode(value)
      call('SET', key, text, 'PX', spell(life))
    else
      count = count + 1
      deleted[count] = key
    end
  end
  for from = 1, count, 1000 do call('DEL', unpack(deleted, from, math.min(from + 999, count))) end
end

return function(decode, encode)
  return views.new({
    fetch = fetch, decode = function(_, text, key) return decode(text, key) end, write = write, encode = encode,
    raws = {},
  })
end
