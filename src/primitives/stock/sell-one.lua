-- deduct for carts of one SKU, which a flash sale has by the thousand. Consecutive calls on a SKU share one read and
-- one write of its levels. It is cart.take as a loop on locals, and leaves steps, ids and whatever is unusual to it.
-- The model test holds both to the same answers.
local batch = require('../../engine/lua/batch')
local cart = require('./cart')
local views = require('../../engine/lua/view')

local SOLD, REFUSED, SKU_POSITION, SIZE = 1 + 8, 8 * 2, 4, 4
local rawget, prefixes, copies, following, SAME = rawget, cart.prefixes, batch.copies, batch.following, batch.SAME

local function readsAll(stock, list, at)
  local form, sku, wants = list[at], list[at + 2], views.inside(stock.buyers)
  cart.reads(stock, false, sku)
  repeat
    if list[at + 1] then wants[prefixes[sku] .. list[at + 1]] = true end
    at = at + SIZE
  until list[at] ~= form or list[at + 2] ~= sku
  return at
end

local function runAll(stock, list, at, replies, n)
  local form, sku = list[at], list[at + 2]
  local readable, available, sold, cap = pcall(require('./on-offer'), stock, sku)
  if not (readable and available) or stock.behind then return at, n end
  local buyers, _, stored = stock.buyers, views.inside(stock.buyers)
  local log, logged, left, change, previous = stock.log, #stock.log, available, {}, false
  while list[at] == form and list[at + 2] == sku do
    local buyer, quantity = list[at + 1], list[at + 3]
    local field, taken = buyer and prefixes[sku] .. buyer, false
    if buyer then taken = rawget(buyers, field) end
    if taken == nil then taken = rawget(stored, field) end
    if taken == nil or (cap and not buyer) then break end

    local times = 1 + copies(list, at + SIZE)
    for _ = 1, times do
      local total = (taken or 0) + quantity
      local refusal = cap and total > cap and 'buyer-limit' or left < quantity and 'insufficient'
      if refusal and refusal == previous then
        replies[n + 1], n = SAME, n + 1
      elseif refusal then
        replies[n + 1], replies[n + 2], replies[n + 3], n = REFUSED, refusal, SKU_POSITION, n + 3
      else
        if buyer then buyers[field], taken = total, total end
        if change[3] ~= buyer or change[5] ~= quantity then change = { 'deduct', false, buyer, sku, quantity } end
        left, logged = left - quantity, logged + 1
        log[logged] = change
        replies[n + 1] = SOLD
        replies[n + 2], n = left, n + 2
      end
      previous = refusal
    end
    at = following(list, at, at + SIZE, times)
  end
  if left < available then stock.available[sku], stock.sold[sku] = left, sold + (available - left) end
  return at, n
end

return { deduct = { readsAll = readsAll, runAll = runAll, reads = cart.reads, run = require('./sell').deduct.run } }
