-- The columns of the transactions whose first row lies from `first` to `last`, or false if they have none.
local list = require('./batch').steps
local forms = require('./forms')

local function find(first, last)
  local steps, used, at = {}, {}, first
  while at <= last do
    local form = forms[list[at]]
    if not form.column or used[form.key] then return false end
    steps[#steps + 1], used[form.key] = { form = form, column = require(form.column), offset = at - first }, true
    at = at + 1 + form.count
  end
  return #steps > 1 and require('./columns')(steps, last - first + 1)
end

local found = {}

return function(first, last)
  if found[first] == nil then found[first] = find(first, last) end
  return found[first]
end
