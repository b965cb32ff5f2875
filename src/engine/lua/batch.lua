-- What a rule may know about the batch that it runs in, and the answers that it may give.
local batch = {
  -- A rule returns true or false and up to five values, or one of these in place of true.
  REPLAYED = 2, -- the values are those of an earlier call
  AGAIN = 4, -- not decided: the engine sends the call again, in a batch that writes
  CONFLICT = 5, -- the id belongs to another request
  DUPLICATE = 6, -- a step of a transaction was done before
  SAME = 7, -- from `runAll`, with no values: the reply before it once more
  writes = false, -- false when every call only reads: what is staged is then dropped
  inTransaction = false,
  transactions = 0, -- how many have begun, which tells a rule where one ends and the next starts
  steps = false, -- the calls that the batch's transactions are made of
  id = false, -- '<method>:<id>' of the running call, or else of its transaction
}

-- Items of clean-up that one script may do, over all of its objects.
local allowance = 256

-- How many of the wanted items of clean-up may be done now.
function batch.allow(wanted)
  local granted = math.min(wanted, allowance)
  allowance = allowance - granted
  return granted
end

function batch.allowance()
  return allowance
end

-- In the list of calls, -n after a call stands for n more copies of it. Its arguments end before `after`.
function batch.copies(list, after)
  local more = list[after]
  return more and more < 0 and -more or 0
end

-- Gives where to go on from the call at `at`, once it has run, or has run `times` times.
function batch.following(list, at, after, times)
  local more = list[after]
  if not more or more > 0 then return after end
  more = more + (times or 1)
  list[after] = more
  return more <= 0 and at or after + 1
end

-- Rejects the running call with a RedatomError. The other calls go on.
function batch.fail(code, message)
  error('REDATOM ' .. code .. ' ' .. message, 0)
end

return batch
