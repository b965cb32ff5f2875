-- A view is a table that stands for data in Redis. view[field] reads it, once (false if it is missing), and
-- staging.put(view, field, value) changes it (false deletes). Its own entries are the changes not yet saved.
-- Behind it stands a source with these methods:
--   fetch(fields, from, to)  gives raw values
--   decode(raw, field)       gives a value, or fails the call
--   write(view)              saves the changes
-- and either a function parse(raw), which gives a value or nil for what is read ahead, or a table `raws` to keep it in.
local readAhead = require('./read-ahead')
local staging = require('./staging')

local views, all, sourceOf, wanted = {}, {}, {}, {}

-- A value that cannot be read is left for its first use, so that it fails only the calls that need it.
local ON_FIRST_USE = { __index = function(known, field)
  local source = sourceOf[known]
  local value = source.raws and source.raws[field]
  if value == nil then value = source:fetch({ field }, 1, 1)[1] end
  if value then value = source:decode(value, field) end
  known[field] = value
  return value
end }

local function save(view)
  if next(view) == nil then return end
  local source = getmetatable(view)
  local known, raws = source.__index, source.raws
  source:write(view)
  if staging.last then return end
  for field, value in pairs(view) do
    known[field], view[field] = value, nil
    if raws then raws[field] = nil end
  end
end

function views.new(source)
  local view, known = setmetatable({}, source), setmetatable({}, ON_FIRST_USE)
  source.__index, all[#all + 1], sourceOf[known], wanted[view] = known, view, source, {}
  staging.onSave(save, view)
  return view
end

-- Asks for a field ahead of its use, so that one command reads it for the whole batch.
function views.want(view, field)
  wanted[view][field] = true
end

-- For `readsAll` and `runAll`: the set of wanted fields, and what was read ahead (raw, unless the source can parse).
-- Use rawget on that. It is current unless the view has an entry of its own.
function views.inside(view)
  local source = getmetatable(view)
  return wanted[view], source.raws or source.__index
end

-- Reads all that is wanted. The engine calls it after the `reads` of every rule.
function views.load()
  for i = 1, #all do
    local wants = wanted[all[i]]
    if next(wants) then
      local fields, count = {}, 0
      for field in pairs(wants) do
        count = count + 1
        fields[count], wants[field] = field, nil
      end
      readAhead(all[i], fields, count)
    end
  end
end

return views
