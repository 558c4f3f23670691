// Package pawl is a durable job engine on your own database: SQLite,
// PostgreSQL or MySQL.
//
//	store, err := sqlite.Open(ctx, "pawl.db")
//	client, err := pawl.New(ctx, store)
//	mail := pawl.NewQueue[Email](client, "mail", pawl.Retry(time.Minute, 5*time.Minute))
//
//	mail.Enqueue(ctx, Email{To: "a@example.com"}, pawl.Key("welcome-42"))
//	mail.Handle(func(ctx context.Context, job *pawl.Job[Email]) error {
//		return send(ctx, job.Payload)
//	})
//	err = client.Run(ctx)
//
// # A job's life
//
// A job is [Waiting] until it is due, [Blocked] behind earlier jobs of its
// group, and then [Ready]. A claim makes it [Running] under a lease, which is
// renewed while its handler lives. It ends [Done], [Cancelled], or, when its
// attempts are spent, [Dead]. A dead job stays until someone retries or
// cancels it.
//
// # What is promised
//
// An enqueue returns only after a durable commit. A job with a [Key] is stored
// once, however often it is sent. A job has one holder at a time, and a holder
// that has lost its lease can change nothing. A handler may run more than once:
// what it writes in [Job.OnDone] happens exactly once, and it can give
// [Lease.IdempotencyKey] to outside services.
//
// [Queue] is the typed way in. [Client] has the untyped calls under it, and
// those that inspect and mend queues. Package pawltest runs handlers, retries
// and schedules in tests, with no server and no waiting.
package pawl
