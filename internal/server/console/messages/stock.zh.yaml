nav.pools: 库存
warning.low_stock: '{{.Name}} 只剩 {{.Count}} 条库存'
warning.low_stock.advice: 请补充库存，或调低预警值。
pools.pool: 向库存池添加卡密
pools.pool.hint: 输入新的或已有的库存池名称，下一步上传文件。
pools.open: 下一步
pools.empty: 还没有库存
pools.empty.advice: 库存池存放卡密、账号等每条只能卖一次的商品。
pool.low: 库存不足
pool.sold_out: 已售罄
pool.new: 这个库存池还是空的
pool.new.advice: 首次导入时会自动创建。
pool.low_below: 预警值
pool.low_below.hint: 可售数量低于此值时提示库存不足，填 0 则不提示。
pool.no_items: 没有处于此状态的卡密。
pool.reveal: 显示卡密
pool.hide: 隐藏卡密
pool.remove: 删除
pool.remove.ask: 删除编号为 {{.Name}} 的卡密？
pool.remove.effect: 只有仍可售的卡密才会被删除，之后可以重新导入。
pool.empty: 清空可售库存
pool.empty.ask: 删除 {{.Name}} 的全部可售卡密？
pool.empty.effect: 删除后只能用你自己的文件重新导入。已占用、已售出和已作废的卡密会保留。
done.removed: 已删除。
done.none_removed: 没有删除任何卡密：只有可售的才能删除。
item.free: 可售
item.held: 已占用
item.sold: 已售出
item.retired: 已作废
item.number: 编号
item.secret: 卡密
item.since: 更新时间
action.import_items: 导入库存
action.remove_items: 删除库存
action.reveal_items: 查看卡密
action.configure_pool: 设置库存预警值

import: 导入
import.file: 上传文件
import.file.hint: 支持文本、CSV、xlsx 和 JSON，最大 16 MiB、10 万条。重复的会自动跳过。
import.items: 或直接粘贴，每行一条
import.options: 读取方式
import.unsaid: 不指定
import.format: 格式
import.format.hint: 每一整行是一条卡密，还是一张分列的表格？
import.format.text: 每行一条
import.format.csv: 表格
import.format.xlsx: Excel 工作簿
import.format.json: JSON 列表
import.charset: 文件编码
import.charset.hint: 中文版 Excel 保存的文件请填 gbk。也可以是 big5、utf-16le、windows-1252 等。
import.delimiter: 分隔符
import.delimiter.hint: 表格各列之间用什么字符分隔。
import.delimiter.comma: 逗号
import.delimiter.semicolon: 分号
import.delimiter.tab: 制表符
import.delimiter.pipe: 竖线
import.sheet: 工作表
import.sheet.hint: 要读取哪一张，填名称或序号（从 1 开始）。
import.skip: 跳过行数
import.skip.hint: 开头有几行是标题或表头。
import.header: 第一行
import.header.hint: 是表头，还是要出售的卡密？
import.header.true: 是表头
import.header.false: 是卡密
import.columns: 发给买家的列
import.columns.hint: 填列号或列名，例如 B,C。不要包含进价、备注等列。
import.as_is: 可疑内容
import.as_is.hint: 看起来像备注，或像被表格软件改过（丢了前导零、末几位变成 0）。请先对照原始数据核实。
import.as_is.true: 按原样导入
import.refused: 未导入任何内容。
import.refused.line: 未导入任何内容，请检查第 {{.Line}} 行。
import.one_source: 请上传文件或粘贴卡密，二者选其一。
import.too_large: 超过 16 MiB，未导入任何内容。请拆分后再试。
import.no_key: 未导入任何内容。库存需要加密，请在所有节点上设置相同的 PAWL_SECRET_KEY 并重启。
import.lost: 导入没有得到正常响应。可能是代理限制了上传大小，或文件在选中后被修改过。可以放心地重新选择文件再导入，不会重复入库。
import.added: 已导入 {{.Count}} 条。
import.repeated: 跳过 {{.Count}} 条重复内容：
import.same_as: 第 {{.Line}} 行与第 {{.First}} 行相同
import.in_stock: 第 {{.Line}} 行已在 {{.Pool}} 中（{{.Status}}）
import.first_repeats: 只列出前 {{.Count}} 条。
import.read_columns: 发给买家的列：
import.ignored: 未导入的行（如表头）：
