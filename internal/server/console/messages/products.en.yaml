nav.products: Products
products.price: Price
products.free: '{{.Count}} free'
products.empty: No products yet
products.empty.advice: A product has a price, and is delivered from a pool of stock, by a provider, or both.
product.new: New product
product.form: Order form
product.name: Name
product.name.hint: Buyers see it, and so does their payment app.
product.price: Price in yuan
product.price.hint: Such as 9.90. Orders that are placed already keep their price.
product.price.invalid: Enter 0.01 to 100,000,000 yuan, with at most two decimals.
product.sku: SKU
product.sku.hint: Its code in the API and in addresses, such as topup-100. It cannot be changed.
product.sku.taken: A product has that SKU already.
product.public: Give it a public order form
product.public.hint: Anyone can then order it at /buy/SKU. Otherwise only the API can.
product.delivery: Delivery
product.pool: Pool
product.pool.hint: Each order takes one item from it. Leave it empty for goods that need no stock.
product.provider: Provider
product.provider.none: None
product.provider.hint: One from the configuration file. With none, the buyer gets the item itself.
product.inputs: What to ask the buyer
product.inputs.hint: The answers go to the provider under these names. A pattern is a regular expression for the whole answer.
product.input.name: Name
product.input.label: Label
product.input.example: Phone number
product.input.pattern: Pattern
product.input.optional: Optional
product.delete: Delete
product.delete.ask: Delete the product {{.Name}}?
product.delete.effect: Nobody can order it any more. Its orders go on as before, and its stock stays.
action.set_product: Set product
action.delete_product: Delete product
