package order

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
)

const (
	// closingSize is the most orders in one closing job.
	closingSize = 500
	// An order that is paid at a channel is closed by its watch, which asks the
	// channel first. The closing job looks after watchStart, and then allows
	// channelGrace: counted from that look, so that the watch has it after downtime too.
	watchStart   = 30 * time.Second
	channelGrace = 90 * time.Second

	reasonExpired = "it was not paid in time"
)

// closeAt is when the closing job looks at the order.
func (o *row) closeAt() int64 {
	if o.payWith == External {
		return o.expiresAt
	}
	return o.expiresAt + watchStart.Milliseconds()
}

// closingJobs returns one job for all the orders that are due together.
func closingJobs(rows []row) (jobs []pawl.Request) {
	due := map[int64][]string{}
	for i := range rows {
		due[rows[i].closeAt()] = append(due[rows[i].closeAt()], rows[i].id)
	}
	for _, at := range slices.Sorted(maps.Keys(due)) {
		for ids := range slices.Chunk(due[at], closingSize) {
			jobs = append(jobs, pawl.Request{Queue: queueOf(closeTask, ""), Payload: encode(work{Orders: ids}), RunAt: timeOf(at)})
		}
	}
	return jobs
}

func (s *Service) closeExpired(ctx context.Context, jobs []*pawl.Job[work]) error {
	var ids []string
	for _, job := range jobs {
		ids = append(ids, job.Payload.Orders...)
	}
	// Most were paid long ago, and need no lock.
	rows, err := selectOrders(ctx, s.store, "{primary} WHERE id IN (?) AND status = ?", ids, string(Pending))
	if err != nil {
		return err
	}
	pending := make(map[string]*row, len(rows))
	for i := range rows {
		pending[rows[i].id] = &rows[i]
	}
	var changes []*change
	var owners []*pawl.Job[work]
	for _, job := range jobs {
		for _, id := range s.overdue(job, pending) {
			changes, owners = append(changes, &change{id: id, apply: expire}), append(owners, job)
		}
	}
	for i, err := range s.changes.DoEach(ctx, changes) {
		if err != nil {
			owners[i].Fail(err)
		}
	}
	return nil
}

// overdue returns those of a job's orders to close now, and sees to the rest.
func (s *Service) overdue(job *pawl.Job[work], pending map[string]*row) (ids []string) {
	var atChannel []string
	for _, id := range job.Payload.Orders {
		switch o := pending[id]; {
		case o == nil:
		case s.now() < o.closeAt(): // someone hurried the job
			job.Fail(pawl.NotBefore(timeOf(o.closeAt())))
			return nil
		case o.payWith == External || job.Payload.Last:
			ids = append(ids, id)
		default:
			atChannel = append(atChannel, id)
		}
	}
	if len(atChannel) > 0 {
		last := pawl.Request{Queue: job.Queue, Payload: encode(work{Orders: atChannel, Last: true}), Delay: channelGrace}
		job.OnDone(func(ctx context.Context, tx *db.Tx) error { return s.enqueue(ctx, tx, []pawl.Request{last}) })
	}
	return ids
}

func expire(o *sheet) error {
	o.close("")
	return nil
}

// close is the only way in which an item goes back on sale. It leaves any but a pending order alone.
func (o *sheet) close(reason string) {
	if o.status != Pending {
		return
	}
	if o.item != 0 {
		o.book.released, o.item = append(o.book.released, o.claim()), 0
	}
	o.moveTo(Closed, cmp.Or(reason, reasonExpired))
}
