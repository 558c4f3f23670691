nav.group.statuses: Records
nav.statuses: Statuses
statuses.machine: Machine
statuses.id: ID
statuses.status: Status
statuses.version: Version
statuses.time: Time
statuses.changed: Last changed
statuses.problem: Takes no reports
statuses.history: History
statuses.counts: Records by status
statuses.unknown: Other statuses
statuses.partial: Only the table's first million rows are counted.
statuses.parked: '{{.Count}} parked'
statuses.dead:
  one: '{{.Count}} dead letter'
  other: '{{.Count}} dead letters'
statuses.look_up: Look up
statuses.look_up_id: Look up an ID
statuses.no_record: No record has this ID
statuses.no_record.advice: An ID must match exactly, in case and in spaces.
statuses.uncounted: The records cannot be counted
statuses.uncounted.advice: Their table cannot be read just now. The server's log says why.
statuses.empty: There is no machine of statuses
statuses.empty.advice: Add one to pawl.yaml and restart. Its statuses then only move forward, however their reports arrive.

nav.audit: Audit log
audit.status: Reported
audit.outcome: Outcome
audit.conflict: Conflict
audit.parked: Parked
audit.all: See all
audit.any_machine: Any machine
audit.empty: No report has been refused or parked
audit.empty.advice: A report that conflicts with its record, or that has to wait, is listed here with the reason.
