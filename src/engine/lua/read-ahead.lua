-- Reads a list of fields of a view, a thousand to a command. See view.lua.
return function(view, fields, count)
  local source = getmetatable(view)
  local parse, into = source.parse, source.raws or source.__index
  for from = 1, count, 1000 do
    local raws, before = source:fetch(fields, from, math.min(from + 999, count)), from - 1
    for i = 1, #raws do
      local value = raws[i]
      if value and parse then value = parse(value) end
      into[fields[before + i]] = value
    end
  end
end
