-- journal(key) gives the list of an object's changes that are not yet in its stream. Put each change at its end.
-- They are saved as one stream entry per batch, in MessagePack: an entry per change would cost more than the change.
local staging = require('../lua/staging')

staging.uses({ XADD = 4 })

local LONG_LIST, LONG_LIST_FROM = 0xdc, 16
local opened = {}

-- Equal calls in a row may log one table again and again. Packing it once gives the same bytes.
local function pack(changes)
  local first, count = changes[1], 1
  while changes[count + 1] == first do count = count + 1 end
  if count < LONG_LIST_FROM or count < #changes then return cmsgpack.pack(changes) end
  return struct.pack('>BH', LONG_LIST, count) .. cmsgpack.pack(first):rep(count)
end

local function open(key)
  staging.expect(key, 'stream')
  local changes = {}
  staging.onSave(function()
    if #changes == 0 then return end
    redis.call('XADD', key, '*', 'changes', pack(changes))
    if staging.last then return end
    for i = #changes, 1, -1 do changes[i] = nil end
  end)
  return changes
end

return function(key)
  opened[key] = opened[key] or open(key)
  return opened[key]
end
