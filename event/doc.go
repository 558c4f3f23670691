// Package event takes in a flood of tracking events and gives out batches,
// losing none.
//
// [Hub.Add] returns once its events are committed. Concurrent calls share a
// transaction, on at most two connections. Each [Topic] has a [Sink]: Pawl's own
// table, a table of yours, a queue, or a typed handler given to [Handle]. While
// a sink in the same database is healthy, that transaction writes to it
// directly. All other events wait in the buffer, as jobs in the queue
// pawl.events.TOPIC, and leave it in batches, by size or by age. No order is
// promised.
//
// A batch that fails is halved until the events that fail alone are found. Those
// move to the queue pawl.bad-events.TOPIC, where each can become a dead letter
// by itself. A sink that takes nothing is down, and its events just wait. To
// leave no doubt, return [pawl.Permanent] for a bad event and [pawl.Unavailable]
// for a destination that is down.
//
// Batches, counts and retention are jobs, so some process that has the hub must
// be in [pawl.Client.Run].
package event
