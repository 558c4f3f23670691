nav.group.events: Events
nav.topics: Topics
nav.tail: Live tail
nav.events: Search events
nav.rejects: Rejected events

topics.all: All topics
topic: Topic
topic.received: Received
topic.delivered: Delivered
topic.backlog: Backlog
topic.dead: Dead
topic.dead_events: Latest dead events
topic.by_error: All, by error
topic.error_and_event: Error and event
topic.retry:
  one: Retry the dead event
  other: Retry {{.Count}} dead events
topic.id: Numeric id
topic.repeats: Repeats dropped
topic.retrying: Being retried alone
topic.limit: Backlog limit
topic.queue: Buffer's queue
topic.elsewhere: Its events are not kept in Pawl's own table, so the live tail and search do not show them.

sink: Sink
sink.own: Pawl's own table
sink.table: Your table
sink.queue: Queue
sink.handler: A handler in your program
sink.custom: A sink in your program
sink.unknown: Not configured on this node
health.flowing: Healthy
health.sink_down: Sink is down
health.unhandled: No handler

events.chart.by_topic: Events by topic
events.chart.note: received
events.chart.others: Other topics
events.start: Send your first event
events.start.send: A topic is made by its first event, unless the configuration lists the topics.

tail.lead: The last 50 events that reached Pawl's own table. Open one to hold the list still.
tail.no_match: No recent event matches
tail.no_match.advice: The tail looks among the last 100,000 events. Search events finds older ones.
events.lead: Events in Pawl's own table, by their own time, the latest first.
events.any_topic: All topics
events.call: Event name
events.user: User
events.user.hint: The whole user id
events.since: From
events.until: Until
events.time: Time
events.params: Parameters
events.id: Event id
events.stored: Stored
events.cut: This is only the start. Show more
events.elsewhere.one: New events of {{.Name}} are kept elsewhere, and do not show here.
events.elsewhere.sink: 'They go to:'
events.elsewhere.many: 'Not shown, since their sinks keep their events elsewhere:'
events.empty: Pawl's own table has no events
events.empty.advice: They show once they are stored, until their retention has passed.
events.no_match: No event matches
events.no_match.advice: A user id must match exactly. Events that still wait, or are past their retention, are not found.

rejects.lead: >-
  Segment's clients ignore the answer, so events that were refused are listed here: the latest 1,000, and only a sample of a flood.
rejects.source: Source
rejects.reason: Reason, and what was sent
rejects.empty: Nothing has been rejected
rejects.empty.advice: POST /v1/events names its rejects in its answer.

warning.unhandled: Topic {{.Name}} has events and no handler
warning.unhandled.advice:
  one: An event waits, and is safe. Start a node that handles the topic, or give it a sink.
  other: '{{.Count}} events wait, and are safe. Start a node that handles the topic, or give it a sink.'
warning.sink_down: The sink of topic {{.Name}} is down
warning.sink_down.advice:
  one: An event waits, and will go through once it is back.
  other: '{{.Count}} events wait, and will go through once it is back.'
warning.topic_full: Topic {{.Name}} is at or near its backlog limit
warning.topic_full.advice: Its backlog is {{.Count}}. At the limit, new events are refused.
warning.dead_events:
  one: Topic {{.Name}} has a dead event
  other: Topic {{.Name}} has {{.Count}} dead events
warning.dead_events.advice: Other events still go through. Mend the cause, then retry or discard.
