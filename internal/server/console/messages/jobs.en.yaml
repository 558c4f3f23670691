nav.jobs: Jobs
state: State
state.waiting: Waiting
state.blocked: Blocked
state.ready: Ready
state.running: Running
state.done: Done
state.dead: Dead
state.cancelled: Cancelled

jobs.any_queue: All queues
jobs.any_state: All
jobs.exact: The whole key
jobs.since: Enqueued from
jobs.until: Enqueued before
jobs.summary: Error or payload
jobs.moment.any: When
jobs.moment.waiting: Runs
jobs.moment.blocked: Enqueued
jobs.moment.ready: Due
jobs.moment.running: Started
jobs.moment.done: Finished
jobs.moment.dead: Died
jobs.moment.cancelled: Cancelled
jobs.select: Select job {{.ID}}
jobs.select_all: Select this page
jobs.selected: 'Selected:'
jobs.selection: Selected
jobs.empty: No job matches
jobs.empty.advice: Choose another state, or clear the filter. A key must match exactly.

job.title: Job {{.ID}}
job.id: ID
job.key: Key
job.merge_key: Merge key
job.group: Group
job.cause: Error
job.alike: Same error
job.alike.list: List those jobs
job.attempts: Attempts
job.priority: Priority
job.worker: Worker
job.created: Created
job.next_run: Next run
job.lease: Lease ends
job.finished: Ended
job.details: Details
job.payload: Payload
job.result: Result
job.timeline: Timeline
job.omitted:
  one: An earlier failure is not shown. The API has it.
  other: '{{.Count}} earlier failures are not shown. The API has them all.'
job.enqueued: Enqueued
job.failed: Attempt {{.Attempt}} failed
job.took: '{{.Span}} on {{.Worker}}'
job.by: By {{.Name}}
job.paused: Its queue is paused, so it will not start until that is resumed.
job.dead.note: It will not run again unless someone retries it.
job.now.waiting: Attempt {{.Attempt}} is due {{.When}}
job.now.blocked: It runs after the earlier jobs of its group
job.now.ready: Attempt {{.Attempt}} starts when a worker takes it
job.now.running: Attempt {{.Attempt}} is running
job.now.done: Attempt {{.Attempt}} succeeded
job.now.dead: Dead
job.now.cancelled: Cancelled
done.retried: The job will run as soon as a worker takes it.
done.cancelled: The job is cancelled. You can still retry it while it is retained.
error.wrong_state: The job has moved on
error.wrong_state.advice: Nothing was done, since its state no longer allows that. Go back and reload its page.

nav.dead: Dead letters
dead.lead:
  one: One job will not run again until you act. Open its error to see it.
  other: '{{.Count}} jobs will not run again until you act. Open an error to see its jobs and choose among them.'
dead.count: Jobs
dead.last: Latest
dead.retry_all: Retry all
dead.discard_all: Discard all
dead.sampled: Where a count has a +, only the queue's newest dead jobs were grouped. An action reaches all that have the error.
dead.empty: No dead letters
dead.empty.advice: There is nothing to do. A job that runs out of attempts waits here, grouped by its error, until someone retries or discards it.

remedy.retry: Retry
remedy.retry.selected: Retry selected
remedy.retry.all: Retry all that match
remedy.retry.ask: Retry {{.Jobs}}?
remedy.retry.effect: Each gets fresh attempts, and keeps its key and its place in its group.
remedy.run: Run now
remedy.run.selected: Run selected now
remedy.run.all: Run all that match now
remedy.run.ask: Run {{.Jobs}} now?
remedy.run.effect: Each becomes ready at once, however far off its time was. This cannot be undone.
remedy.discard: Discard
remedy.discard.selected: Discard selected
remedy.discard.all: Discard all that match
remedy.discard.ask: Discard {{.Jobs}}?
remedy.discard.effect: Each becomes cancelled. You can still retry it until its queue's retention has passed, and then it is deleted.
remedy.cancel: Cancel job
remedy.cancel.selected: Cancel selected
remedy.cancel.all: Cancel all that match
remedy.cancel.ask: Cancel {{.Jobs}}?
remedy.cancel.effect: None will run, and any that is running is told to stop. You can retry them until their queue's retention has passed.

bulk.exactly:
  one: 1 job
  other: '{{.Count}} jobs'
bulk.between: '{{.Least}} to {{.Count}} jobs'
bulk.uncounted: Too many match to count them at once. The action reaches all of them, and no others.
error.none_selected: No job is selected
error.none_selected.advice: Go back, and tick the jobs that you mean.
progress.running: In progress
progress.running.advice: This goes on if you close the page.
progress.finished: Finished
progress.stopped: Stopped early
progress.stopped.advice: The database failed, or the node stopped. List the jobs that still match, and start again.
progress.changed:
  one: 1 job was changed.
  other: '{{.Count}} jobs were changed.'
progress.of: '{{.Jobs}} of {{.Count}} changed.'
progress.fewer: The others had stopped matching.
progress.back: Back to dead letters
progress.rest: Jobs that still match
