nav.queues: Queues
queue: Queue
queue.oldest: Oldest ready
queue.pause: Pause
queue.resume: Resume
queue.try_now: Try now
queue.jobs: List jobs
queue.edit: Edit
queue.attempts:
  one: 1 attempt
  other: '{{.Count}} attempts'
queue.backoff: ', with gaps from {{.First}} to {{.Max}}, growing ×{{.Factor}}'
queue.gaps: ', with gaps of {{.Gaps}}'
queue.unlimited: No limit
queue.work: Work
queue.ready_since: Oldest ready job
queue.running_since: Oldest running job
queue.next_try: Next try
queue.nodes: Worked through
queue.no_nodes: No worker has asked for a job in the last minute.
done.paused: Paused. Running jobs will finish.
done.resumed: Resumed.

health: Status
health.paused: Paused
health.unavailable: Backing off
health.unworked: No worker
health.behind: Behind
health.working: Active
health.idle: Idle

settings: Settings
settings.title: Settings of {{.Name}}
settings.policy: Retries
settings.policy.backoff: Growing gaps
settings.policy.gaps: A list of gaps
settings.retry: Gaps
settings.retry.hint: One for each retry, such as 1m, 5m, 30m. With none, a job is tried once.
settings.retry.attempts: Attempts
settings.retry.attempts.hint: The first one counts too. The default is 20.
settings.retry.factor: Factor
settings.retry.factor.hint: Multiplies each gap. The default is 2.
settings.retry.first: First gap
settings.retry.first.hint: The default is 1s.
settings.retry.max: Longest gap
settings.retry.max.hint: The default is 1h.
settings.limits: Limits
settings.concurrency: Concurrency
settings.concurrency.hint: Running jobs, across all nodes. Empty is no limit.
settings.rate: Rate
settings.rate.hint: Starts across all nodes, such as 100/s. Empty is no limit.
settings.lease: Lease
settings.lease.hint: How soon a dead worker's job runs again. The default is 15s.
settings.timeout: Time limit
settings.timeout.hint: For one attempt. The default is 1h.
settings.ending: When a job ends
settings.retention: Retention
settings.retention.hint: For done and cancelled jobs. After it they are deleted, and their keys stop catching repeats. The default is 7d.
settings.dead_to: Copy dead jobs to
settings.dead_to.hint: Another queue, or empty for none.
settings.hold_groups: A dead job blocks its group
settings.hold_groups.hint: Later jobs of the group wait until it is retried or discarded.
