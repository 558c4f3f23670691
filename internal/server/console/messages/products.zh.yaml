nav.products: 商品
products.price: 价格
products.free: 可售 {{.Count}}
products.empty: 还没有商品
products.empty.advice: 每个商品有一个价格，可以从库存池发卡密、由供应商发货，或两者结合。
product.new: 新建商品
product.form: 下单页
product.name: 名称
product.name.hint: 买家下单和付款时都会看到。
product.price: 价格（元）
product.price.hint: 例如 9.90。改价不影响已有订单。
product.price.invalid: 请输入 0.01 到 1 亿之间的金额，最多两位小数。
product.sku: SKU
product.sku.hint: 商品在 API 和网址中的编码，例如 topup-100。创建后不能修改。
product.sku.taken: 已有商品使用这个 SKU。
product.public: 开放下单页
product.public.hint: 开放后任何人都能在 /buy/SKU 下单，否则只能通过 API 下单。
product.delivery: 发货方式
product.pool: 库存池
product.pool.hint: 每笔订单从中取一条卡密。不需要库存的商品请留空。
product.provider: 供应商
product.provider.none: 无
product.provider.hint: 在配置文件中定义。不选则直接把卡密发给买家。
product.inputs: 需要买家填写的信息
product.inputs.hint: 填写的内容会按字段名传给供应商。格式是正则表达式，须匹配整段内容。
product.input.name: 字段名
product.input.label: 显示名称
product.input.example: 手机号
product.input.pattern: 格式
product.input.optional: 选填
product.delete: 删除
product.delete.ask: 删除商品“{{.Name}}”？
product.delete.effect: 删除后不能再下单。已有订单照常处理，库存也会保留。
action.set_product: 保存商品
action.delete_product: 删除商品
