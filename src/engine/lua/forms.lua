-- Opens the objects of a batch and binds each form of call to its object and rule.
--   object  {module, positions in KEYS, settings}
--   form    {object, module, rule, number of arguments, whether it has an id, access, its column's module if any}
local staging = require('./staging')

local READ, GROW = 0, 2
local forms = {}

local function open(object)
  local keys = object[2]
  for i = 1, #keys do keys[i] = KEYS[keys[i]] end
  local ok, opened = pcall(require(object[1]).open, keys, object[3])
  staging.settle(ok)
  if ok then return opened end
  return nil, opened
end

-- A right that is missing would otherwise show only after the writes before it.
local function missingRight()
  if not redis.acl_check_cmd then return nil end
  local sample = { KEYS[1], '0', '0', '0', '0' }
  for command, arity in pairs(staging.commands) do
    if not redis.acl_check_cmd(command, unpack(sample, 1, arity)) then
      return 'REDATOM UNAVAILABLE NOPERM the Redis user may not run ' .. command .. '; see `redatom doctor`'
    end
  end
end

local function failing(failure)
  return { run = function() error(failure, 0) end }
end

local FULL = 'REDATOM UNAVAILABLE OOM Redis has reached maxmemory; free memory or raise the limit'

function forms.bind(objects, list, writes, full)
  local opened, failures, rules = {}, {}, {}
  for i = 1, #objects do opened[i], failures[i] = open(objects[i]) end
  for i = 1, #list do rules[i] = require(list[i][2])[list[i][3]] end
  local denied = writes and missingRight()

  for i = 1, #list do
    local object, _, _, count, hasId, access, column = unpack(list[i])
    local failure = failures[object] or (access ~= READ and denied) or (access == GROW and full and FULL)
    local rule = failure and failing(failure) or hasId and require('./once')(rules[i]) or rules[i]
    forms[i] = {
      object = opened[object], key = objects[object][2][1], count = count, column = not failure and column,
      reads = rule.reads, run = rule.run, readsAll = rule.readsAll, runAll = rule.runAll,
    }
  end
  return not denied
end

return forms
