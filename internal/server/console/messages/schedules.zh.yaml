nav.schedules: 定时任务
schedule.new: 新建定时任务
schedule.empty: 还没有定时任务
schedule.empty.advice: 定时任务按设定的时间提交任务，多个节点也只提交一次。管理员可以在这里新建，也可以写在 pawl.yaml 的 schedules 下。
schedule.when: 执行时间
schedule.what: 提交的任务
schedule.next: 接下来的五次
schedule.last: 上次执行
schedule.examples: 常用时间
schedule.name: 名称
schedule.name.hint: '可用英文字母、数字和 . _ - :'
schedule.cron: Cron 表达式
schedule.cron.hint: 六段（秒在最前）或五段，也可写 @daily、@every 90s。
schedule.timezone: 时区
schedule.timezone.hint: IANA 时区名，如 Asia/Shanghai。
schedule.queue: 队列
schedule.queue.hint: 队列不存在时会自动创建。
schedule.priority: 优先级
schedule.priority.hint: '-100 到 100，越大越先执行。'
schedule.payload: 任务数据
schedule.payload.hint: JSON 格式，每次提交的内容相同。
schedule.missed: 错过的执行
schedule.missed.hint: 指所有节点都停机期间错过的执行。
schedule.missed.once: 只补一次
schedule.missed.skip: 不补
schedule.missed.all: 逐次补齐
schedule.paused: 暂停
schedule.paused.hint: 暂停期间错过的执行不会补上。
schedule.delete: 删除
schedule.delete.ask: 删除定时任务 {{.Name}}？
schedule.delete.effect: 删除后不再提交新任务，已提交的任务不受影响。
cron.half_hourly: 每 30 分钟
cron.hourly: 每小时
cron.daily: 每天 02:00
cron.weekdays: 周一至周五 09:00
cron.monthly: 每月 1 日
weekday.Monday: 周一
weekday.Tuesday: 周二
weekday.Wednesday: 周三
weekday.Thursday: 周四
weekday.Friday: 周五
weekday.Saturday: 周六
weekday.Sunday: 周日
