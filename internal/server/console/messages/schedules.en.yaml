nav.schedules: Schedules
schedule.new: New schedule
schedule.empty: No schedules yet
schedule.empty.advice: A schedule enqueues a job at set times, once across all nodes. An admin can add one here, or under schedules in pawl.yaml.
schedule.when: When it runs
schedule.what: What it enqueues
schedule.next: The next five times
schedule.last: Last run
schedule.examples: Common times
schedule.name: Name
schedule.name.hint: 'Letters, digits and . _ - :'
schedule.cron: Cron
schedule.cron.hint: Six fields, seconds first; or Unix's five; or @daily, or @every 90s.
schedule.timezone: Time zone
schedule.timezone.hint: An IANA name, such as Europe/London.
schedule.queue: Queue
schedule.queue.hint: A new name makes a new queue.
schedule.priority: Priority
schedule.priority.hint: From -100 to 100. Higher goes first.
schedule.payload: Payload
schedule.payload.hint: JSON, the same for each job.
schedule.missed: Missed times
schedule.missed.hint: For times that pass while no node runs.
schedule.missed.once: Make one job for all of them
schedule.missed.skip: Skip them
schedule.missed.all: Make a job for each
schedule.paused: Paused
schedule.paused.hint: Times that pass while it is paused are not made up.
schedule.delete: Delete
schedule.delete.ask: Delete the schedule {{.Name}}?
schedule.delete.effect: It will enqueue no more jobs. Those that it has made stay.
cron.half_hourly: Every 30 minutes
cron.hourly: Hourly
cron.daily: Daily at 02:00
cron.weekdays: Weekdays at 09:00
cron.monthly: Monthly
weekday.Monday: Mon
weekday.Tuesday: Tue
weekday.Wednesday: Wed
weekday.Thursday: Thu
weekday.Friday: Fri
weekday.Saturday: Sat
weekday.Sunday: Sun
