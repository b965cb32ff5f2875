-- add without a caller's id, as the same step of many transactions. See engine/lua/columns.lua.
local addPlain = require('./add-plain')
local MAX_INLINE = require('./jobs').MAX_INLINE

local column = {}

function column.decide(queue, list, first, last, stride)
  local replies = { addPlain.ADDED }
  if not addPlain.ready(queue) then return replies, first end
  for at = first, last, stride do
    if #list[at + 1] > MAX_INLINE then return replies, at end
  end
  return replies
end

function column.apply(queue, list, first, last, stride, replies)
  addPlain.store(queue, list, first, last, stride, replies, 1, false)
end

return column
