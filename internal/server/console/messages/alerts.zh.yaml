nav.alerts: 告警
alerts.lead: "每条告警都会在一分钟内发往下列各处。告警中的链接指向 {{.Address}}，可用 alerting.console_url 修改。"
alerts.test: 发送测试
alerts.destination: 接收方
alerts.type: 类型
alerts.type.dingtalk: 钉钉
alerts.type.feishu: 飞书
alerts.type.wecom: 企业微信
alerts.type.webhook: Webhook
alerts.working: 正常
alerts.failing: 发送失败
alerts.untried: 尚未发送
alerts.pending: 待发送
alerts.last_success: 上次成功
alerts.last_error: 上次错误
alerts.recent: 最近的告警
alerts.alert: 告警
alerts.raised: 时间
alerts.nowhere: 尚未配置告警接收方
alerts.nowhere.advice: 在配置文件的 alerts 下添加钉钉、飞书、企业微信机器人或 Webhook，然后重启。
alerts.empty: 没有告警
alerts.empty.advice: 死信、队列积压等问题在发出告警时会显示在这里。
done.alert_test: 测试消息正在发送，各接收方的结果会显示在下方。
action.test_alerts: 发送测试告警

warning.alerts: "告警无法送达 {{.Name}}"
warning.alerts.advice: 告警已保留，接收方恢复后会补发。
