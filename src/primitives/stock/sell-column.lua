-- deduct of one SKU, as the same step of many transactions. See engine/lua/columns.lua; cart.take is the rule.
local cart = require('./cart')
local readAhead = require('../../engine/lua/read-ahead')

local column, prefixes, SOLD = {}, cart.prefixes, 1 + 8

function column.reads(stock, list, first, last, stride)
  local announced, fields, count = stock.announced, {}, 0
  for at = first, last, stride do
    local buyer, sku = list[at + 1], list[at + 2]
    if not announced[sku] then cart.reads(stock, false, sku) end
    if buyer then count, fields[count + 1] = count + 1, prefixes[sku] .. buyer end
  end
  readAhead(stock.buyers, fields, count)
end

function column.decide(stock, list, first, last, stride)
  local buyers, replies, n, lefts, taken = stock.buyers, { SOLD }, 1, {}, {}
  local sku, left, cap, prefix
  for at = first, last, stride do
    if list[at + 2] ~= sku then
      if sku then lefts[sku] = left end
      sku = list[at + 2]
      local available, _, perBuyer = require('./on-offer')(stock, sku)
      left, cap, prefix = lefts[sku] or available, perBuyer, prefixes[sku]
    end
    local buyer, quantity = list[at + 1], list[at + 3]
    if not left or left < quantity or (cap and not buyer) then return replies, at end
    local field = buyer and prefix .. buyer
    local count = field and (cap and taken[field] or buyers[field] or 0) + quantity
    if cap and count > cap then return replies, at end
    if cap then taken[field] = count end
    left, n = left - quantity, n + 1
    replies[n] = left
  end
  return replies
end

function column.apply(stock, list, first, last, stride)
  local available, sold, buyers, log = stock.available, stock.sold, stock.buyers, stock.log
  local logged, units = #log, 0
  for at = first, last, stride do
    local buyer, sku, quantity = list[at + 1], list[at + 2], list[at + 3]
    if buyer then
      local field = prefixes[sku] .. buyer
      buyers[field] = (buyers[field] or 0) + quantity
    end
    logged, units = logged + 1, units + quantity
    log[logged] = { 'deduct', false, buyer, sku, quantity }
    if at == last or list[at + stride + 2] ~= sku then
      available[sku], sold[sku], units = available[sku] - units, (sold[sku] or 0) + units, 0
    end
  end
end

return column
