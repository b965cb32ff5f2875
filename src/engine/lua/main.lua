-- The one script behind every primitive.
-- KEYS: every key of its calls, then the receipts if the batch keeps one.
-- ARGV: the envelope, as JSON {objects, forms, calls, a shortcut's module}, and as MessagePack any transactions' steps.
-- Reply: the envelope's, around the calls' replies as MessagePack, which costs less than RESP and is exact to 2^53.
local envelope = require('./envelope')

return envelope(function(writes, full)
  local objects, forms, list, shortcut = unpack(cjson.decode(ARGV[2]))
  -- The limits on weight keep these below 5,000 values, and Lua takes 8,000 at once.
  local steps = ARGV[3] and { cmsgpack.unpack(ARGV[3]) }
  local replies = shortcut and not full and require(shortcut)(objects, forms, list)
  return cmsgpack.pack(replies or require('./run')(objects, forms, list, steps, writes, full))
end)
