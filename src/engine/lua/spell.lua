-- spell(number) gives a whole number's digits. Redis is slow to format one, and neighbours in a batch often share it.
local format, last, digits = string.format, nil, nil

return function(number)
  if number ~= last then last, digits = number, format('%d', number) end
  return digits
end
