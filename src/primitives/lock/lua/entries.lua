-- What a lock's holders and its line have in common: each entry has its id first, and its end fourth.
local now = require('../../../engine/lua/clock').now

local function find(entries, id)
  for i = 1, #entries do
    if entries[i][1] == id then return entries[i], i end
  end
end

local function dropLapsed(entries)
  local kept = 0
  for i = 1, #entries do
    local entry = entries[i]
    entries[i] = nil
    if entry[4] > now then
      kept = kept + 1
      entries[kept] = entry
    end
  end
  return entries
end

local function latest(entries, instant)
  for i = 1, #entries do
    if entries[i][4] > instant then instant = entries[i][4] end
  end
  return instant
end

return { find = find, dropLapsed = dropLapsed, latest = latest }
