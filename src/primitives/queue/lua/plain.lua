-- A plain job has a generated id and inline data. Its record differs from those around it only in the middle, so the
-- loops for plain jobs join it from pieces, which costs a quarter of packing a list. jobs.lua has the positions.
local NEVER = require('./jobs').NEVER

local plain, pack, LIST_OF_EIGHT = {}, cmsgpack.pack, string.char(0x98)

-- A record up to its DATA.
function plain.head(state, time)
  return LIST_OF_EIGHT .. pack(NEVER, state, time)
end

-- What MessagePack puts before a text, by the text's length.
plain.marks = {}

function plain.mark(text)
  plain.marks[#text] = pack(text):sub(1, -#text - 1)
  return plain.marks[#text]
end

-- A record after its DUE_AT, if it has no error.
function plain.tail(attempts, token)
  return pack(attempts, token, false)
end

return plain
