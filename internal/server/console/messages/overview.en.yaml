nav.overview: Overview
overview.attention: Needs attention
overview.calm: Nothing needs you.
overview.calm.detail: There are no dead letters, and no queue is falling behind.
overview.more: '{{.Count}} more of the same kinds'
overview.busiest: Busiest queues
overview.all_queues: All queues
start: Enqueue your first job
start.enqueue: 'A queue is made by its first job. Run this beside the server:'
start.work: 'Then start a worker. Any program will do, and it gets the payload on standard input:'
start.api: Or call the HTTP API, from any language

warning.dead:
  one: '{{.Name}} has a dead letter'
  other: '{{.Name}} has {{.Count}} dead letters'
warning.dead.advice: Mend the cause, then retry or discard.
warning.behind: '{{.Name}} is falling behind'
warning.behind.advice:
  one: A job has been ready for {{.Age}}. Add workers, or raise the queue's limits.
  other: '{{.Count}} jobs are ready, the oldest for {{.Age}}. Add workers, or raise the queue''s limits.'
warning.unworked: '{{.Name}} has work and no worker'
warning.unworked.advice:
  one: A job is ready, and nothing has asked for one in the last minute. Start a worker.
  other: '{{.Count}} jobs are ready, and nothing has asked for one in the last minute. Start a worker.'
warning.paused: '{{.Name}} is paused'
warning.paused.advice:
  one: A job will start once you resume it.
  other: '{{.Count}} jobs will start once you resume it.'
warning.unavailable: The service behind {{.Name}} is down
warning.unavailable.advice: The queue is backing off, and spends no attempts meanwhile.
warning.webhook: Deliveries from {{.Name}} keep failing
warning.webhook.advice: Its webhook has failed at least {{.Count}} times in a row. Check the destination.
warning.silent: Node {{.Name}} has gone silent
warning.silent.advice: It was last heard from {{.Age}} ago. Its jobs run again elsewhere as their leases end.
warning.unchecked: A check could not run
warning.unchecked.advice: This list may be incomplete. The server's log says why.

chart.heading: Activity
chart.period: Period
chart.period.hour: Hour
chart.period.day: Day
chart.period.week: Week
chart.per: per {{.Span}}
chart.throughput: Throughput
chart.throughput.note: jobs done
chart.failures: Failures
chart.failures.note: attempts, or {{.Share}}
chart.waiting: Waiting time
chart.waiting.note: on average
chart.succeeded: Done
chart.enqueued: Enqueued
chart.failed: Failed attempts
chart.wait: From ready to started
