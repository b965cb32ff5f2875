-- deduct of one SKU, as the same step of many transactions. See engine/lua/columns.lua; cart.take is the rule.
local cart = require('./cart')
local views = require('../../engine/lua/view')

local column, prefixes, SOLD = {}, cart.prefixes, 1 + 8

function column.reads(stock, list, first, last, stride)
  local wants, announced = views.inside(stock.buyers), stock.announced
  for at = first, last, stride do
    local buyer, sku = list[at + 1], list[at + 2]
    if not announced[sku] then cart.reads(stock, false, sku) end
    if buyer then wants[prefixes[sku] .. buyer] = true end
  end
end

function column.doubtful(stock, list, first, last, stride)
  local available, sold, perBuyer, buyers = stock.available, stock.sold, stock.perBuyer, stock.buyers
  local left, taken = {}, {}
  for at = first, last, stride do
    local buyer, sku, quantity = list[at + 1], list[at + 2], list[at + 3]
    local units, cap = left[sku] or (sold[sku] or 0) and available[sku], perBuyer[sku]
    if not units or units < quantity or (cap and not buyer) then return at end
    left[sku] = units - quantity
    if buyer then
      local field = prefixes[sku] .. buyer
      local count = (taken[field] or buyers[field] or 0) + quantity
      if cap and count > cap then return at end
      if cap then taken[field] = count end
    end
  end
end

function column.apply(stock, list, first, last, stride)
  local available, sold, buyers, log = stock.available, stock.sold, stock.buyers, stock.log
  local replies, n, logged = {}, 0, #log
  for at = first, last, stride do
    local buyer, sku, quantity = list[at + 1], list[at + 2], list[at + 3]
    local left = available[sku] - quantity
    available[sku], sold[sku] = left, (sold[sku] or 0) + quantity
    if buyer then
      local field = prefixes[sku] .. buyer
      buyers[field] = (buyers[field] or 0) + quantity
    end
    logged = logged + 1
    log[logged] = { 'deduct', false, buyer, sku, quantity }
    replies[n + 1] = SOLD
    replies[n + 2], n = left, n + 2
  end
  return replies
end

return column
