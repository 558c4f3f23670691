nav.nodes: 节点
nodes.lead: 运行在这个数据库上的所有服务和 Go 程序。通过 HTTP 接入的 worker 计入它所连接的节点。
nodes.node: 主机与进程
nodes.queues: 处理的队列
nodes.started: 启动时间
nodes.seen: 最近心跳
nodes.alive: 在线
nodes.silent: 失联
nodes.empty: 还没有节点上报
nodes.empty.advice: 节点会在启动后 5 秒内出现。如果一直没有，请查看服务器日志。

nav.log: 操作日志
log.what: 操作
log.who: 操作人
log.who.hint: 密钥名称
log.target: 对象
log.target.hint: 任务编号或名称
log.file: 配置文件
log.empty: 还没有操作记录
log.empty.advice: 无论通过控制台、API 还是命令行，重试任务、暂停队列等操作都会记录在这里。
action.retry_job: 重试任务
action.cancel_job: 取消任务
action.discard_job: 丢弃任务
action.bulk.retry: 批量重试
action.bulk.run: 批量立即执行
action.bulk.discard: 批量丢弃
action.bulk.cancel: 批量取消
action.pause_queue: 暂停队列
action.resume_queue: 恢复队列
action.configure_queue: 修改队列设置
action.set_schedule: 保存定时任务
action.delete_schedule: 删除定时任务
action.create_key: 创建密钥
action.revoke_key: 吊销密钥

nav.keys: API 密钥
keys.lead: 建议给每个人、每个程序单独创建密钥，这样操作日志才能区分是谁。服务器自带的管理员密钥不在此列。
keys.new: 新建密钥
keys.name: 名称
keys.name.hint: '使用者的名字，可用英文字母、数字和 . _ - :'
keys.scopes: 权限
keys.scopes.hint: 如 enqueue:mail work:mail，* 表示所有队列。
keys.access.read: 只读
keys.access.admin: 管理员
keys.access.custom: 自定义权限
keys.create: 创建密钥
keys.created: 密钥 {{.Name}} 已创建。
keys.created.advice: 请立即复制保存，之后无法再次查看。
keys.empty: 目前只有管理员密钥
keys.empty.advice: 可以为同事创建只读密钥，或为 worker 创建只含所需权限的密钥。
keys.revoke: 吊销
keys.revoke.ask: 吊销密钥 {{.Name}}？
keys.revoke.effect: 密钥会在 3 秒内失效，用它登录的人也会被退出。此操作无法撤销。
done.revoked: 密钥已吊销。

nav.api: API 文档
api.lead: 请求和响应均为 JSON，密钥放在 Authorization 请求头中。编号是字符串，时长写作 "30s"，时间采用 RFC 3339 格式。接口说明取自 OpenAPI 文档，为英文。
api.download: 下载 OpenAPI 文档
api.scope: 所需权限
api.open: 无需密钥。
api.params: 参数
api.body: 请求体
api.answer: 响应
api.required: 必填
api.errors: 错误格式
api.errors.lead: 错误响应遵循 RFC 9457，字段如下。收到 429 或 503 时，请按 Retry-After 等待后重试。
