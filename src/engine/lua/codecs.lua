-- How the values of a view are stored. decode gives nil for what it cannot read.
local byte, format, tonumber = string.byte, string.format, tonumber
local SHORT_LIST = 0x90

local function same(text) return text end

-- Formatting is dear, and counts repeat.
local spelled = {}

local function spell(number)
  if number >= 1000 then return format('%d', number) end
  if not spelled[number] then spelled[number] = format('%d', number) end
  return spelled[number]
end

local function gather(length, ok, _, ...)
  local list = { ... }
  return ok and list[length] ~= nil and list or nil
end

return {
  TEXT = { decode = same, encode = same },
  INTEGER = {
    decode = function(text)
      local number = tonumber(text)
      return number and number % 1 == 0 and number <= 2 ^ 53 - 1 and number >= 1 - 2 ^ 53 and number or nil
    end,
    encode = spell,
  },
  -- A list, as MessagePack. Put a new list to change it: undo does not see changes inside one.
  LIST = {
    decode = function(text)
      -- cmsgpack grows a table item by item, so a short list is read as loose items and made in one step.
      local length = (byte(text) or 0) - SHORT_LIST
      if length > 0 and length < 16 then return gather(length, pcall(cmsgpack.unpack_limit, text, length, 1)) end
      local ok, list = pcall(cmsgpack.unpack, text)
      return ok and type(list) == 'table' and list or nil
    end,
    encode = cmsgpack.pack,
  },
}
