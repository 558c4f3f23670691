nav.group.statuses: 业务记录
nav.statuses: 状态
statuses.machine: 状态机
statuses.id: ID
statuses.status: 状态
statuses.version: 版本
statuses.time: 时间
statuses.changed: 最近变更
statuses.problem: 无法接受上报
statuses.history: 变更历史
statuses.counts: 各状态的记录数
statuses.unknown: 其他状态
statuses.partial: 仅统计了该表的前一百万行。
statuses.parked: '{{.Count}} 条暂存'
statuses.dead: '{{.Count}} 条死信'
statuses.look_up: 查询
statuses.look_up_id: 按 ID 查询
statuses.no_record: 没有此 ID 的记录
statuses.no_record.advice: ID 必须完全一致，包括大小写和空格。
statuses.uncounted: 无法统计记录数
statuses.uncounted.advice: 暂时无法读取所在的表，原因见服务器日志。
statuses.empty: 还没有状态机
statuses.empty.advice: 在 pawl.yaml 中添加后重启。此后无论上报如何重复或乱序，状态都只会前进。

nav.audit: 审计日志
audit.status: 上报的状态
audit.outcome: 结果
audit.conflict: 冲突
audit.parked: 已暂存
audit.all: 查看全部
audit.any_machine: 全部状态机
audit.empty: 没有被拒绝或暂存的上报
audit.empty.advice: 与记录冲突或需要等待的上报会列在这里，并注明原因。
