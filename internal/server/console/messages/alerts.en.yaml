nav.alerts: Alerts
alerts.lead: "Every alert goes to each of these, within a minute. Its link leads to {{.Address}}, which alerting.console_url changes."
alerts.test: Send a test
alerts.destination: Destination
alerts.type: Type
alerts.type.dingtalk: DingTalk
alerts.type.feishu: Feishu
alerts.type.wecom: WeCom
alerts.type.webhook: Webhook
alerts.working: Working
alerts.failing: Failing
alerts.untried: Not tried
alerts.pending: Pending
alerts.last_success: Last success
alerts.last_error: Last error
alerts.recent: Recent alerts
alerts.alert: Alert
alerts.raised: Raised
alerts.nowhere: Alerts go nowhere
alerts.nowhere.advice: Add a DingTalk, Feishu or WeCom robot, or a webhook, under alerts in the configuration file, and restart.
alerts.empty: No alerts
alerts.empty.advice: Dead letters, queues that fall behind and other troubles appear here as they are sent.
done.alert_test: The test is on its way. Each destination's answer will appear below.
action.test_alerts: Send a test alert

warning.alerts: "Alerts are not reaching {{.Name}}"
warning.alerts.advice: They are kept, and will be sent when it takes messages again.
