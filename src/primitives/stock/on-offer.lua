-- What a sale of a SKU reads: the units available and sold, and the cap. Raises if one of them is unreadable.
return function(stock, sku)
  return stock.available[sku], stock.sold[sku] or 0, stock.perBuyer[sku]
end
