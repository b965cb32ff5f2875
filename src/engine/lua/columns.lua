-- Runs like transactions in columns: all their deductions, then all their payments. For transactions that succeed,
-- and whose steps are on different objects, that is the same as one after the other, and needs no undo.
-- An operation's `column` exports functions of (object, list, first, last, stride), for calls that lie `stride` apart:
--   reads   reads ahead what they need, if anything
--   decide  changes nothing. Gives their replies, and stops with the position of the first that may not succeed.
--   apply   makes calls that `decide` passed, and may not raise. It also gets the replies and the number of arguments.
-- A column's replies are one header as reply.lua writes it, then the values of each call, perhaps of too many.
-- Reply: true and each column's replies, which the later transactions share by answering SAME.
local batch = require('./batch')

local list = batch.steps

return function(steps, stride)
  local function call(step, method, row, rows)
    local form, first = step.form, row + step.offset
    return step.column[method](form.object, list, first, first + (rows - 1) * stride, stride, step.replies, form.count)
  end
  local columns, narrowest = {}, 1

  function columns.reads(row, rows)
    for i = 1, #steps do
      if steps[i].column.reads then call(steps[i], 'reads', row, rows) end
    end
  end

  -- How many rows from `row` on will succeed. What is unreadable is left for the transaction that meets it.
  -- The step that stopped last goes first, or the others would go through the same rows again at each of its stops.
  function columns.decide(row, rows)
    for turn = narrowest, narrowest + #steps - 1 do
      local i = (turn - 1) % #steps + 1
      local step = steps[i]
      local readable, replies, stop = pcall(call, step, 'decide', row, rows)
      if stop or not readable then narrowest = i end
      if not readable then return 0 end
      step.replies, rows = replies, stop and (stop - row - step.offset) / stride or rows
    end
    return rows
  end

  function columns.apply(row, rows, replies, n)
    replies[n + 1] = 1 + 8 * #steps
    for i, step in ipairs(steps) do
      call(step, 'apply', row, rows)
      replies[n + 1 + i] = step.replies
    end
    for i = n + #steps + 2, n + #steps + rows do replies[i] = batch.SAME end
    return n + #steps + rows
  end
  return columns
end
