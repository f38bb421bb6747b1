-- Places an order and charges its customer, in two caches, as one transaction.
-- An order's key begins with its customer's: order {c1}:200 belongs to customer {c1}.
-- docs/processors.md shows how to store and call it.
return function(order, item, price)
    price = tonumber(price)
    if not item or not price or price <= 0 then error("give an item, and a price above 0") end
    if order:exists() then error("order " .. order.key .. " is already placed") end

    local customer_key = order.key:match("^{.-}") or error("begin the key with {customer}")
    order:set_json({ customer = customer_key, item = item, price = price })

    -- An error from here on takes the order back too.
    local customer = order:related("customers", customer_key)
    local account = customer:json() or error("no customer " .. customer_key)
    if account.balance < price then error("the balance is too low") end
    account.balance = account.balance - price
    account.orders = account.orders or {}
    table.insert(account.orders, order.key)
    customer:set_json(account)

    return { balance = account.balance }
end
