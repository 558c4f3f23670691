package article

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/site"
	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/system"
)

// An article's way to its site is a chain of jobs: one that reads it, from the
// API or from its page, and one that syncs it. The row names the one job that
// may move it on. Starting another, to retry, to hurry or to carry an edit,
// makes that one stale and cancels it, even as a dead letter.

const (
	priorityPerson   = 60
	priorityCallback = 40
	priorityAlbum    = 20
	priorityList     = 0
	priorityMend     = -20
	priorityRecheck  = -40
)

// step is the payload of a job in the chain, or of another that waits its turn for a public page.
type step struct {
	Article int64 `json:"article,string,omitempty"`
	// Mend marks a sync that follows a success, for the media that were missing.
	Mend bool `json:"mend,omitempty"`
	// Replaces lets a job cancel the one before it, if a crash kept its maker from that.
	Replaces pawl.ID `json:"replaces,omitempty"`

	Recheck int64      `json:"recheck,string,omitempty"`
	Album   *albumPage `json:"album,omitempty"`
}

// change is a transaction on the service's tables.
type change struct {
	*Service
	tx    *db.Tx
	now   time.Time
	stale []pawl.ID
}

// committer runs a transaction: a plain one, or a job's Checkpoint.
type committer func(context.Context, func(context.Context, *db.Tx) error) error

func (s *Service) plainly(ctx context.Context, fn func(context.Context, *db.Tx) error) error {
	return s.store.Tx(ctx, func(tx *db.Tx) error { return fn(ctx, tx) })
}

func (s *Service) transact(ctx context.Context, commit committer, fn func(context.Context, *change) error) error {
	var ch *change
	err := commit(ctx, func(ctx context.Context, tx *db.Tx) error {
		ch = &change{Service: s, tx: tx, now: s.store.Now()}
		return fn(system.Allow(ctx), ch)
	})
	if err == nil {
		s.retire(ctx, ch.stale...)
	}
	return err
}

// retire cancels stale jobs, unless they are running. One that it misses finds that it is stale.
func (s *Service) retire(ctx context.Context, ids ...pawl.ID) {
	if len(ids) == 0 {
		return
	}
	ctx = system.Allow(ctx)
	jobs, _, err := s.engine.Jobs(ctx, pawl.Filter{IDs: ids}, pawl.Page{Limit: pawl.MaxBatch})
	for _, state := range []pawl.State{pawl.Blocked, pawl.Waiting, pawl.Ready, pawl.Dead} {
		if err == nil && slices.ContainsFunc(jobs, func(job *pawl.JobInfo) bool { return job.State == state }) {
			_, err = s.engine.CancelAll(ctx, pawl.Filter{IDs: ids, State: state}, nil)
		}
	}
	if err != nil && ctx.Err() == nil {
		s.log.Warn("could not cancel an article's earlier job", "error", err)
	}
}

// release makes the row's job stale.
func (ch *change) release(e *entry) (job pawl.ID) {
	if job, e.job = pawl.ID(e.job), 0; job != 0 {
		ch.stale = append(ch.stale, job)
	}
	return job
}

func (ch *change) mark(e *entry, status Status, cause Cause, why string) {
	e.status, e.cause, e.Error, e.updated = status, cause, why, ch.now.UnixMilli()
}

// advance starts the article's next job, and saves the row.
func (ch *change) advance(ctx context.Context, e *entry) error {
	setups, err := readSetups(ctx, ch.tx, e.account)
	if err != nil {
		return err
	}
	unread := e.Reread || !e.wasRead()
	// Only the page has a picture post's pictures, says which albums an article is in, and is sure to show a ban.
	lacksPage := e.Seen.Page == "" && (e.Partial || slices.ContainsFunc(setups, Setup.isAlbum))
	switch {
	case e.Withheld:
	case unread && e.Message != "" && ch.accounts[e.account].hasAPI():
		return ch.start(ctx, e, ch.messages, e.Message)
	case unread, e.Link != "" && (e.Resend || lacksPage && !e.state().Gone()) && e.Seen.API != string(content.Deleted):
		return ch.start(ctx, e, ch.pages, "")
	}
	return ch.startSync(ctx, e)
}

func (ch *change) startSync(ctx context.Context, e *entry) error {
	return ch.start(ctx, e, ch.syncs, groupOf(e.id))
}

func (ch *change) start(ctx context.Context, e *entry, queue *pawl.Queue[step], group string) error {
	if _, parked, err := ch.gate(ctx, e, queue == ch.syncs); parked || err != nil {
		return err
	}
	receipt, err := queue.EnqueueTx(ctx, ch.tx, step{Article: e.id, Replaces: ch.release(e)}, pawl.Priority(e.Priority), pawl.Group(group))
	if err != nil {
		return err
	}
	e.job = int64(receipt.ID)
	ch.mark(e, Pending, "", "")
	return ch.save(ctx, e)
}

// gate leaves an article pending, with no job, while its account is disabled or
// no set-up takes it. With exact, it returns the set-up that does.
func (ch *change) gate(ctx context.Context, e *entry, exact bool) (to Setup, parked bool, err error) {
	// The second look locks the account, so that whoever enables it next sees this row parked.
	for _, locking := range []string{"", "{lock}"} {
		var cause Cause
		if to, cause, err = ch.destination(ctx, e, exact, locking); err != nil || cause == "" {
			return to, false, err
		}
		if locking != "" {
			ch.release(e)
			ch.mark(e, Pending, cause, "")
		}
	}
	return to, true, ch.save(ctx, e)
}

func (ch *change) destination(ctx context.Context, e *entry, exact bool, locking string) (Setup, Cause, error) {
	account, err := readAccount(ctx, ch.tx, e.account, locking)
	if err != nil || account.disabled != 0 {
		return Setup{}, causeDisabled, err
	}
	setups, err := readSetups(ctx, ch.tx, e.account)
	to, found := mostSpecific(setups, e.Channels)
	if !found && (exact || len(setups) == 0) && !e.unwanted() {
		return to, causeNoSetup, err
	}
	return to, "", err
}

var errStale = errors.New("a later job has taken the article over")

// hold changes the row of a job that is not stale, and otherwise returns errStale. fn saves the row.
func (s *Service) hold(ctx context.Context, job *pawl.Job[step], fn func(context.Context, *change, *entry) error) error {
	return s.transact(ctx, job.Checkpoint, func(ctx context.Context, ch *change) error {
		e, err := lockEntry(ctx, ch.tx, job.Payload.Article)
		if err != nil {
			return err
		}
		if e == nil || e.job != int64(job.ID) {
			return errStale
		}
		return fn(ctx, ch, e)
	})
}

// work is one job of the chain. It is given the row as the job found it, and
// the set-up that the article follows, if that is known.
type work func(ctx context.Context, job *pawl.Job[step], e *entry, to Setup) error

// run does a job of the chain, and shows that in the log.
func (s *Service) run(ctx context.Context, job *pawl.Job[step], do work) error {
	if job.Payload.Replaces != 0 {
		s.retire(ctx, job.Payload.Replaces)
	}
	var e *entry
	var to Setup
	var parked bool
	err := s.hold(ctx, job, func(ctx context.Context, ch *change, held *entry) (err error) {
		e = held
		if to, parked, err = ch.gate(ctx, e, job.Queue == syncQueue); parked || err != nil {
			return err
		}
		if job.Attempt > 1 {
			e.RetriedAt = ch.now
		}
		ch.mark(e, Syncing, "", "")
		return ch.save(ctx, e)
	})
	if err == nil && !parked {
		err = s.conclude(ctx, job, do(ctx, job, e, to))
	}
	if errors.Is(err, errStale) {
		return pawl.Cancel(errStale.Error())
	}
	return err
}

// lasting is a failure that another try cannot mend.
type lasting struct{ error }

func (l lasting) Unwrap() error { return l.error }

// moot is a lasting failure that needs nobody, so it leaves no dead letter.
type moot struct{ error }

// conclude turns the end of some work into the engine's terms.
func (s *Service) conclude(ctx context.Context, job *pawl.Job[step], failure error) error {
	if failure == nil || errors.Is(failure, errStale) || ctx.Err() != nil {
		return failure
	}
	var verdict error
	err := s.hold(ctx, job, func(ctx context.Context, ch *change, e *entry) error {
		verdict = ch.judge(e, failure)
		return ch.save(ctx, e)
	})
	if errors.Is(err, errStale) {
		return err
	}
	return cmp.Or(verdict, failure)
}

// judge notes on the row what the settling hook cannot see: a wait, or that a failure lasts.
func (ch *change) judge(e *entry, failure error) (verdict error) {
	_, lasts := errors.AsType[lasting](failure)
	_, isMoot := errors.AsType[moot](failure)
	var wait time.Duration
	if fault, ok := errors.AsType[*site.Error](failure); ok {
		lasts, wait = fault.Permanent, fault.Wait
	} else if fault := wechat.AsError(failure); fault != nil {
		lasts, wait = fault.Class == wechat.Permanent, fault.Wait
	}
	switch {
	case errors.Is(failure, errVerification):
		wait = verificationWait(e.Waits)
		e.Waits++
		ch.mark(e, Pending, causeVerification, "")
	case wait > 0:
		ch.mark(e, Pending, "", failure.Error())
	case isMoot:
		e.cause = causeLasting
		return pawl.Cancel(failure.Error())
	case lasts:
		e.cause = causeLasting
		return pawl.Permanent(failure)
	default:
		return failure
	}
	return pawl.NotBefore(ch.now.Add(wait))
}

// settled keeps the log in step with the engine, in the transaction that settles a job.
func (s *Service) settled(ctx context.Context, tx *db.Tx, job pawl.Settlement) error {
	var payload step
	if err := json.Unmarshal(job.Payload, &payload); err != nil || payload.Article == 0 {
		return err
	}
	e, err := lockEntry(ctx, tx, payload.Article)
	if err != nil || e == nil || e.job != int64(job.ID) {
		return err
	}
	ch := &change{Service: s, tx: tx, now: s.store.Now()}
	cause := causePassing
	if e.cause == causeLasting || job.State == pawl.Cancelled {
		cause = causeLasting
	}
	switch {
	case payload.Mend && job.State == pawl.Done:
		e.job, e.cause = 0, ""
	case payload.Mend && (job.State == pawl.Dead || job.State == pawl.Cancelled):
		e.job = 0
	case payload.Mend:
		return nil
	case job.State == pawl.Done:
		e.job, e.Waits, e.Priority, e.Resend = 0, 0, priorityList, false
		ch.mark(e, Success, "", "")
		if e.Missing.Passing {
			return ch.startMend(system.Allow(ctx), e, firstMendAfter)
		}
	case job.State == pawl.Dead, job.State == pawl.Cancelled:
		ch.mark(e, Failed, cause, job.Error)
	default:
		e.Retries++
		ch.mark(e, Retrying, causePassing, job.Error)
	}
	return ch.save(ctx, e)
}

// groupOf keeps an article's syncs one after another, on whichever node.
func groupOf(id int64) string { return strconv.FormatInt(id, 10) }
