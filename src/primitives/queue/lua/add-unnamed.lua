-- add for jobs without a caller's id. It leaves large data and a new queue to add.lua, and the model test covers both.
local addPlain = require('./add-plain')
local MAX_INLINE = require('./jobs').MAX_INLINE

local SIZE = 4

local function runAll(queue, list, first, replies, n)
  local readable, exists = pcall(addPlain.ready, queue)
  if not (readable and exists) then return first, n end
  local form, at = list[first], first
  while list[at] == form and #list[at + 1] <= MAX_INLINE do at = at + SIZE end
  return at, addPlain.store(queue, list, first, at - SIZE, SIZE, replies, n, true)
end

return { add = { runAll = runAll, run = require('./add').add.run } }
