-- add without a caller's id, as the same step of many transactions. See engine/lua/columns.lua.
local addPlain = require('./add-plain')
local MAX_INLINE = require('./jobs').MAX_INLINE

local column = {}

function column.doubtful(queue, list, first, last, stride)
  if not addPlain.ready(queue) then return first end
  for at = first, last, stride do
    if #list[at + 1] > MAX_INLINE then return at end
  end
end

function column.apply(queue, list, first, last, stride)
  local replies = {}
  addPlain.store(queue, list, first, last, stride, replies, 0)
  return replies
end

return column
