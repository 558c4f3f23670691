package article

import (
	"context"
	"math"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/query"
)

// round is the payload of a scheduled run. It calls nobody: it starts the jobs that do.
type round struct {
	Account string `json:"account"`
	Source  string `json:"source,omitempty"`
	Reason  reason `json:"reason"`
}

type reason string

const (
	byCron     reason = "cron"
	byHand     reason = "hand"
	byMorning  reason = "morning"  // only the statistics are read
	byEnabling reason = "enabling" // only what waits is picked up
)

const (
	sweepStep = 100
	// maxRechecks is for one round. Those that have waited longest go first.
	maxRechecks = 200
)

func (ch *change) startRound(ctx context.Context, r round) error {
	_, err := ch.rounds.EnqueueTx(ctx, ch.tx, r)
	return err
}

// ScanNow starts what each of an account's crons would.
func (s *Service) ScanNow(ctx context.Context, code string) error {
	return s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
		setups, err := readSetups(ctx, ch.tx, code)
		if err == nil && len(setups) == 0 {
			return notSetUp(code)
		}
		for i := 0; i < len(setups) && err == nil; i++ {
			err = ch.startRound(ctx, round{code, setups[i].Source, byHand})
		}
		return err
	})
}

func (s *Service) round(ctx context.Context, job *pawl.Job[round]) error {
	r := job.Payload
	if s.accounts[r.Account] == nil {
		return pawl.Cancel("the account is not in this node's configuration")
	}
	account, err := readAccount(ctx, s.store, r.Account, "")
	if err != nil {
		return err
	}
	if account.disabled == 0 && r.Reason != byMorning {
		if err := s.sweep(ctx, job); err != nil {
			return err
		}
	}
	if r.Reason == byEnabling {
		return nil
	}
	return s.transact(ctx, job.Checkpoint, func(ctx context.Context, ch *change) error {
		setups, err := readSetups(ctx, ch.tx, r.Account)
		u, found := setupFor(setups, r.Source)
		if !found {
			return err
		}
		if account.disabled == 0 && r.Reason != byMorning {
			if err := ch.startRechecks(ctx, r); err != nil {
				return err
			}
		}
		if err := ch.prune(ctx); err != nil {
			return err
		}
		if r.Reason == byHand {
			if err := ch.forgetRefusals(ctx, r.Account); err != nil {
				return err
			}
		}
		if u.mayBeAlbum() {
			return ch.startAlbum(ctx, albumPage{Account: r.Account, ID: u.Source, Since: ch.since(u), Followed: true})
		}
		if u.Source != "" || !ch.accounts[r.Account].hasAPI() {
			return nil
		}
		return ch.startScan(ctx, r.Account, r.Reason != byMorning)
	})
}

// prune deletes the counts of past days, and the warnings that have ended.
func (ch *change) prune(ctx context.Context) error {
	if _, err := query.Exec(ctx, ch.tx, "DELETE FROM pawl_article_quotas WHERE day < ?", dayOf(ch.now).AddDate(0, 0, -1).Unix()); err != nil {
		return err
	}
	_, err := query.Exec(ctx, ch.tx, "DELETE FROM pawl_article_warnings WHERE last_at <= ?", ch.now.Add(-warningLife).UnixMilli())
	return err
}

// sweep starts again what waits, and what failed for a passing cause.
func (s *Service) sweep(ctx context.Context, job *pawl.Job[round]) error {
	const due = "((status = ? AND cause <> '') OR (status IN (?) AND cause = ?))"
	args := []any{int64(Pending), []int64{int64(Failed), int64(Success)}, string(causePassing)}
	for after := int64(0); ; {
		ids, err := query.Column[int64](ctx, s.store, "SELECT id FROM pawl_articles WHERE "+due+" AND account = ? AND id > ? ORDER BY id LIMIT ?",
			append(args[:3:3], job.Payload.Account, after, sweepStep)...)
		if err != nil || len(ids) == 0 {
			return err
		}
		after = ids[len(ids)-1]
		err = s.transact(ctx, job.Checkpoint, func(ctx context.Context, ch *change) error {
			entries, err := selectEntries(ctx, ch.tx, "{primary} WHERE "+due+" AND id IN (?) ORDER BY id {lock}", append(args[:3:3], ids)...)
			for i := 0; i < len(entries) && err == nil; i++ {
				err = ch.pickUp(ctx, entries[i])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

// pickUp gives up on pages and media 30 days after an article was found, but never on the user's own site.
func (ch *change) pickUp(ctx context.Context, e *entry) error {
	old, hasText := ch.now.Sub(timeOf(e.created)) >= watchPeriod, e.wasRead() && !e.Reread
	switch {
	case e.status == Pending:
		return ch.advance(ctx, e)
	case e.status == Success && e.job != 0: // its mend has attempts left
		return nil
	case old && (e.status == Success || !hasText):
		e.cause = causeLasting
		return ch.save(ctx, e)
	case e.status == Success:
		return ch.startMend(ctx, e, 0)
	}
	e.Retries, e.RetriedAt, e.Priority = e.Retries+1, ch.now, priorityList
	if hasText {
		return ch.startSync(ctx, e)
	}
	return ch.advance(ctx, e)
}

func (ch *change) startRechecks(ctx context.Context, r round) error {
	until := ch.now.UnixMilli()
	if r.Reason == byHand {
		until = math.MaxInt64
	}
	ids, err := query.Column[int64](ctx, ch.tx,
		"SELECT id FROM pawl_articles WHERE account = ? AND check_at > 0 AND check_at <= ? AND status IN (?) ORDER BY check_at LIMIT ?",
		r.Account, until, []int64{int64(Success), int64(Failed)}, maxRechecks)
	if err != nil || len(ids) == 0 {
		return err
	}
	requests := make([]pawl.Request, len(ids))
	for i, id := range ids {
		requests[i] = ch.pages.Request(step{Recheck: id}, pawl.MergeKey("recheck "+groupOf(id)), pawl.Priority(priorityRecheck))
	}
	_, err = ch.engine.EnqueueTx(ctx, ch.tx, requests...)
	return err
}
