-- Runs a batch: open, read, decide, write. Gives its replies.
local batch = require('./batch')
local forms = require('./forms')
local runCalls = require('./calls')
local staging = require('./staging')
local views = require('./view')

-- Lets each rule say what it will read.
local function announce(list)
  local at, length = 1, #list
  while at <= length do
    local form = forms[list[at]]
    if not form then
      at = at + 1 -- copies read what their call reads
    elseif form.readsAll then
      at = form.readsAll(form.object, list, at)
    else
      local last = at + form.count
      if form.reads then form.reads(form.object, unpack(list, at + 1, last)) end
      at = last + 1
    end
  end
end

return function(objects, formList, list, steps, writes, full)
  batch.writes, batch.steps = writes, steps
  batch.writes = forms.bind(objects, formList, writes, full) and writes
  -- Reading ahead only saves time. If it fails, the calls at fault meet the failure again on their own.
  pcall(announce, list)
  pcall(views.load)

  local replies = runCalls(list)
  staging.last = true
  staging.save()
  return replies
end
