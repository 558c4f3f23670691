nav.group.engine: 任务引擎
nav.group.system: 系统
frame.skip: 跳到正文
frame.menu: 菜单
frame.language: 语言
frame.theme: 外观
frame.theme.system: 跟随系统
frame.theme.light: 浅色
frame.theme.dark: 深色
frame.read_only: 只读
frame.sign_out: 退出登录
frame.outage.server: 服务器没有响应。当前页面不是最新状态，恢复后会自动更新。
frame.outage.database: 数据库没有响应，任务无法写入或执行。当前页面不是最新状态，恢复后会自动更新。
live.on: 实时更新
live.held: 操作中，暂缓更新
live.off: 已停止更新

sign_in: 登录
sign_in.heading: 登录控制台
sign_in.key: API 密钥
sign_in.key.hint: 需要 admin 或 read 权限。如未设置 PAWL_ADMIN_KEY，管理员密钥在数据目录的 admin.key 文件里。
sign_in.link: 也可以在服务器上获取一次性登录链接：
sign_in.unknown: 密钥无效。
sign_in.scope: 这个密钥仅供程序调用。登录控制台需要 admin 或 read 权限。
sign_in.too_many: 密钥无效，且该地址的失败次数过多，请稍后再试。
sign_in.spent: 登录链接已过期或已被使用。
sign_in.ended: 登录已失效，操作没有执行。请重新登录后再试。

error.home: 返回概览
error.not_found: 找不到该页面
error.not_found.advice: 请检查地址是否正确。已完成和已取消的任务超过保留期后会被清除。
error.forbidden: 需要管理员权限
error.forbidden.advice: 当前登录的是只读密钥。请退出后改用管理员密钥登录。
error.cross_site: 请求来自其他网站
error.cross_site.advice: 操作没有执行。如果确实是在控制台里提交的，请确认反向代理透传了 Host 请求头。
error.invalid: 请求有误
error.invalid.advice: 操作没有执行。请返回检查填写的内容。
error.too_large: 提交的内容过大
error.too_large.advice: 操作没有执行。任务数据最大为 1 MiB。
error.database: 数据库没有响应
error.database.advice: 恢复之前，任务无法写入或执行。可在服务器上运行 pawl check 排查原因。本页每 5 秒自动重试。
error.unknown_outcome: 数据库没有响应
error.unknown_outcome.advice: 无法确定操作是否已生效。请等数据库恢复，确认结果后再决定是否重做。
error.internal: 出错了
error.internal.advice: 具体原因请查看服务器日志。

form.save: 保存
form.back: 返回
form.invalid: 填写有误：{{.Reason}}。
form.whole_number: 请填写整数。
form.number: 请填写数字。
form.duration: 请填写时长，如 500ms、30s、5m、1h30m 或 7d。
form.rate: 请填写速率，如 100/s、20/m 或 10/30s。
form.json: 这不是合法的 JSON。
form.name_taken: 这个名称已被使用。
form.in_file: 此项由配置文件声明，下次启动时会覆盖这里的修改。请同时修改配置文件。
done.saved: 已保存。
done.deleted: 已删除。

copy: 复制
copied: 已复制
download: 下载
filter: 筛选
filter.clear: 清除
search: 按名称搜索
search.empty: 没有匹配的结果
search.empty.advice: 请检查拼写，或清除搜索条件。
pager: 分页
pager.first: 回到第一页
pager.next: 下一页
more: 另有 {{.Count}} 项未显示。
json.cut: 仅显示前 16 KiB。

unit.ms: '{{.Amount}} 毫秒'
unit.s: '{{.Amount}} 秒'
unit.min: '{{.Amount}} 分钟'
unit.h: '{{.Amount}} 小时'
unit.d: '{{.Amount}} 天'
time.ago: '{{.Span}}前'
time.in: '{{.Span}}后'
time.now: 刚刚
