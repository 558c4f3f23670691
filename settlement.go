package pawl

import (
	"cmp"
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// settlement collects the writes for a batch of accepted reports.
type settlement struct {
	*change
	moved     map[int64]*liveJob // in pawl_finished already
	taken     []settledJob
	placed    []placement
	finished  [cancelled + 1][]int64
	endings   []ending
	failures  []failureRow
	unblocked []int64
	outages   map[string]queueRow
}

// settledJob is a job as it was locked, and what became of it.
type settledJob struct {
	*liveJob
	report  *report
	to      int64
	message string
}

type failureRow struct {
	jobID, fence, attempt, token, startedAt, failedAt int64
	worker, message                                   query.Raw
}

var failureRows = query.NewTable("pawl_errors", "job_id, fence, attempt, token, started_at, failed_at, worker, message",
	func(f *failureRow) []any {
		return []any{&f.jobID, &f.fence, &f.attempt, &f.token, &f.startedAt, &f.failedAt, &f.worker, &f.message}
	})

// decide works out where a report sends its job.
func (s *settlement) decide(job *liveJob, r *report) {
	settled := settledJob{liveJob: job, report: r}
	settings := s.queues[job.queue].settings
	v := &r.verdict
	if v.kind != succeeded {
		settled.message = cleanText(v.Error(), maxMessage)
	}
	switch {
	case v.kind == succeeded:
		settled.to = s.end(job, done, ending{result: r.result})
	case v.kind == withdrawn:
		settled.to = s.end(job, cancelled, ending{cause: query.Raw(firstLine(settled.message))})
	case v.kind == postponed:
		runAt := job.runAt
		if v.until.After(timeOf(s.now)) {
			runAt = s.now + millis(min(v.until.Sub(timeOf(s.now)), maxDelay))
		}
		settled.to = s.putBack(job, job.attempts-1, runAt)
	case v.kind == unavailable:
		s.noteOutage(job.queue, v.wait, settled.message)
		settled.to = s.putBack(job, job.attempts-1, job.runAt)
	case v.kind == failedForGood || settings.Retry.isLast(job.attempts):
		settled.to = s.end(job, dead, ending{cause: query.Raw(causeOf(settled.message))})
	default:
		settled.to = s.putBack(job, job.attempts, s.now+millis(retryGap(job, v, settings.Retry)))
	}
	if settled.to != ready {
		s.endOutage(job)
	}
	t := s.move(job.queue, job.state, settled.to)
	if v.isFailure() {
		t.failed++
		s.noteFailure(settled)
	} else if v.kind == succeeded {
		t.succeeded++
	}
	if settings.Concurrency > 0 {
		s.wake(job.queue)
	}
	r.answer.State = states[settled.to]
	s.taken = append(s.taken, settled)
}

func retryGap(job *liveJob, v *verdict, policy RetryPolicy) time.Duration {
	switch {
	case v.kind == failedFor:
		return v.wait
	case v.kind != expired:
		return policy.gap(job.attempts)
	case job.attempts == 1:
		return 0
	}
	// Scatter jobs whose worker keeps dying, so that the one that kills it does
	// not take the same neighbours along each time.
	return rand.N(min(time.Duration(job.lease)*time.Millisecond/5, 3*time.Second))
}

func (s *settlement) putBack(job *liveJob, attempts, runAt int64) (state int64) {
	p := s.place(job.id, job.priority, attempts, runAt)
	s.placed = append(s.placed, p)
	return p.state
}

func (s *settlement) end(job *liveJob, state int64, e ending) int64 {
	if s.moved[job.id] == nil {
		s.finished[state] = append(s.finished[state], job.id)
	}
	if e.id = job.id; e.cause != "" || len(e.result) > 0 {
		s.endings = append(s.endings, e)
	}
	if job.state == blocked {
		s.unblocked = append(s.unblocked, job.id)
	}
	s.leaveLine(job.line)
	return state
}

func (s *settlement) noteFailure(job settledJob) {
	token := job.token
	if job.report.verdict.kind == expired {
		token = 0 // its holder reported nothing, so has nothing to repeat
	}
	s.failures = append(s.failures,
		failureRow{job.id, job.fence, job.attempts, token, job.startedAt, s.now, job.worker, query.Raw(job.message)})
}

func (s *settlement) noteOutage(queue string, wait time.Duration, message string) {
	row := s.outage(queue)
	row.downSince, row.downError = cmp.Or(row.downSince, s.now), query.Raw(message)
	row.downUntil = max(s.now+millis(wait), s.queues[queue].downUntil, row.downUntil)
	s.outages[queue] = row
}

// endOutage is told of a job that no longer waits for the destination. An
// attempt from before the outage shows nothing. A ready job that is cancelled
// may be the last, and then no attempt would end it.
func (s *settlement) endOutage(job *liveJob) {
	if since := s.queues[job.queue].downSince; since != 0 && (job.state == ready || job.state == running && job.startedAt >= since) {
		row := s.outage(job.queue)
		row.downSince = 0
		s.outages[job.queue] = row
	}
}

// outage returns what setOutage is to store for a queue.
func (s *settlement) outage(queue string) queueRow {
	if row, noted := s.outages[queue]; noted {
		return row
	}
	if s.outages == nil {
		s.outages = map[string]queueRow{}
	}
	return queueRow{name: queue, downSince: s.queues[queue].downSince}
}

// setOutage leaves the back-off, which another node may just have begun, unless there is a new one.
const setOutage = `down_since = new.down_since,
	down_until = CASE WHEN new.down_until = 0 THEN old.down_until ELSE new.down_until END,
	down_error = CASE WHEN new.down_until = 0 THEN old.down_error ELSE new.down_error END`

func (s *settlement) write(ctx context.Context) error {
	for state, ids := range s.finished {
		if err := s.finish(ctx, ids, int64(state)); err != nil {
			return err
		}
	}
	if err := endings.Update(ctx, s, s.endings); err != nil {
		return err
	}
	if err := placements.Update(ctx, s, s.placed); err != nil {
		return err
	}
	if err := failureRows.Insert(ctx, s, s.failures); err != nil {
		return err
	}
	if err := query.Delete(ctx, s, blockedMembers, s.unblocked); err != nil {
		return err
	}
	outages := slice.Map(sortedKeys(s.outages), func(queue string) queueRow { return s.outages[queue] })
	if err := queueRows.Upsert(ctx, s, outages, 1, setOutage); err != nil {
		return err
	}
	if err := s.copyDead(ctx); err != nil {
		return err
	}
	s.tx.AfterCommit(s.tell)
	return s.runHooks(ctx)
}

// copyDead enqueues the jobs that died in the queues that their settings name.
func (s *settlement) copyDead(ctx context.Context) error {
	var copies []newJob
	var ids []int64
	for _, job := range s.taken {
		if job.to != dead {
			continue
		}
		if to := s.queues[job.queue].settings.DeadTo; to != "" {
			copies, ids = append(copies, newJob{queue: to, priority: job.priority}), append(ids, job.id)
		}
	}
	return s.inPieces(ctx, ids, func(bodies []body) error {
		piece := slices.Clone(copies[:len(bodies)])
		copies = copies[len(bodies):]
		for i, b := range bodies {
			piece[i].payload, piece[i].trace = b.payload, b.trace
		}
		return s.enqueue(ctx, &enqueueCall{jobs: piece})
	})
}

// tell passes a committed settlement on to this process.
func (s *settlement) tell() {
	c := s.client
	c.keeper.lose(s.finished[cancelled])
	for _, job := range s.taken {
		if job.to == dead {
			c.log.Warn("job is dead", "queue", job.queue, "id", job.id, "attempts", job.attempts)
		}
		if c.observe != nil && job.state == running {
			c.observe(Attempt{
				Queue: job.queue, State: states[job.to], Failed: job.report.verdict.isFailure(),
				Waited: time.Duration(max(0, job.startedAt-job.runAt)) * time.Millisecond,
				Ran:    time.Duration(max(0, s.now-job.startedAt)) * time.Millisecond,
			})
		}
	}
}

// Attempt is one settled run of a job, as [WithObserver] sees it.
type Attempt struct {
	Queue  string
	State  State // the job's, afterwards
	Failed bool
	Waited time.Duration // from due to claimed
	Ran    time.Duration // from claimed to settled
}

const maxCause = 200

// longNumber matches what tells like errors apart: ids, ports, times and UUIDs.
var longNumber = regexp.MustCompile(`\b[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b|\b[0-9a-fA-F]{16,}\b|\d{4,}`)

func causeOf(message string) string {
	return cleanText(longNumber.ReplaceAllString(cmp.Or(firstLine(message), "no reason given"), "#"), maxCause)
}

func firstLine(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return cleanText(line, maxCause)
}
