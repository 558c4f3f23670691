package state

import (
	"context"
	"slices"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/batch"
	"github.com/pawl/pawl/internal/slice"
)

const (
	localLife = 3 * time.Minute
	localSize = 100_000
)

// entry is a status and version that a record has had.
type entry struct {
	status  string
	version int64
	proof   proof
	// until is when the local cache drops it.
	until int64
}

// caches answer stale reports. A nil *caches answers none.
type caches struct {
	machine   *Machine
	local     *otter.Cache[string, entry]
	shared    *sharedCache // or nil
	witnesses witnesses
	lookups   *batch.Batcher[*lookup]
}

func newCaches(m *Machine, shared Cache, epoch string) *caches {
	c := &caches{
		machine: m, local: otter.Must(&otter.Options[string, entry]{MaximumSize: localSize}),
		witnesses: witnesses{machine: m, fingerprint: m.def.fingerprint(), readings: map[int64]reading{}},
	}
	if shared != nil {
		c.shared = newSharedCache(m, shared, epoch)
	}
	c.lookups = batch.New(c.lookUp)
	return c
}

func (e entry) result() Result {
	return Result{Outcome: Stale, Status: e.status, Version: e.version, Cached: true}
}

// localEntry returns one that makes a report stale, if its proof holds.
func (c *caches) localEntry(r *Report) (entry, bool) {
	e, found := c.local.GetIfPresent(r.ID)
	return e, found && c.machine.graph.covers(e.status, r.Status) && c.machine.now() < e.until
}

// answerLocally waits for nothing.
func (c *caches) answerLocally(r *Report) (Result, bool) {
	if c == nil || r.expects() {
		return Result{}, false
	}
	e, found := c.localEntry(r)
	if !found || !c.witnesses.bearOut(e.proof) {
		return Result{}, false
	}
	c.machine.counted.localHits.Add(1)
	return e.result(), true
}

// lookup is reports for which the shared cache, or a witness, must be asked.
type lookup struct{ reports []*pending }

func (l *lookup) Weight() (rows, bytes int) { return len(l.reports), 0 }

// answer gives their results to the reports that a cache shows to be stale.
func (c *caches) answer(ctx context.Context, reports []*pending) error {
	if c == nil {
		return nil
	}
	var asked []*pending
	for _, p := range reports {
		if p.expects() {
			continue
		}
		switch e, found := c.localEntry(&p.Report); {
		case found && c.witnesses.bearOut(e.proof):
			p.result = e.result()
			c.machine.counted.localHits.Add(1)
		case found || c.shared.worthAsking():
			asked = append(asked, p)
		}
	}
	if len(asked) == 0 {
		return nil
	}
	if c.lookups.Do(ctx, &lookup{asked}) != nil {
		return ctx.Err()
	}
	return nil
}

// candidate is an entry that answers a report, if its proof holds.
type candidate struct {
	report *pending
	entry  entry
	shared bool
}

func (c *caches) lookUp(ctx context.Context, lookups []*lookup) error {
	candidates := c.findCandidates(ctx, slices.Concat(slice.Map(lookups, func(l *lookup) []*pending { return l.reports })...))
	var unproven []int64
	for _, found := range candidates {
		if p := found.entry.proof; !c.witnesses.bearOut(p) && !slices.Contains(unproven, p.witness) {
			unproven = append(unproven, p.witness)
		}
	}
	if len(unproven) > 0 {
		c.witnesses.read(ctx, unproven)
	}
	for _, found := range candidates {
		if !c.witnesses.bearOut(found.entry.proof) {
			continue
		}
		if found.report.result = found.entry.result(); found.shared {
			c.machine.counted.sharedHits.Add(1)
			c.shared.noteRepeat()
			c.keepLocally(found.report.ID, found.entry)
		} else {
			c.machine.counted.localHits.Add(1)
		}
	}
	return nil
}

func (c *caches) findCandidates(ctx context.Context, reports []*pending) (candidates []candidate) {
	var missed []*pending
	for _, p := range reports {
		if e, found := c.localEntry(&p.Report); found {
			candidates = append(candidates, candidate{report: p, entry: e})
		} else {
			missed = append(missed, p)
		}
	}
	for i, e := range c.shared.get(ctx, slice.Map(missed, func(p *pending) string { return p.ID })) {
		if c.machine.graph.covers(e.status, missed[i].Status) {
			candidates = append(candidates, candidate{missed[i], e, true})
		}
	}
	return candidates
}

func (c *caches) keepLocally(id string, e entry) {
	e.until = c.machine.now() + localLife.Milliseconds()
	c.local.Set(id, e)
}

// witness returns the proof for what tx has read and written.
func (c *caches) witness(ctx context.Context, tx *db.Tx) (proof, error) {
	if c == nil {
		return proof{}, nil
	}
	p, err := c.witnesses.advance(ctx, tx)
	if err == nil && p.commits == 1 {
		err = c.machine.suggestUpkeep(ctx, tx) // which removes the witnesses before it
	}
	return p, err
}

// remember caches the records of a committed transaction. If it overwrites a
// later entry, the earlier one is still a lower bound.
func (c *caches) remember(records []*record, seen proof) {
	if c == nil {
		return
	}
	c.witnesses.committed(seen)
	c.shared.noteCommit(records)
	var entries sharedEntries
	for _, rec := range records {
		if rec.flaw != "" || !c.machine.graph.knows(rec.status) {
			continue
		}
		e := entry{status: rec.status, version: rec.version, proof: seen}
		if c.keepLocally(rec.id, e); c.shared.usable() {
			entries = append(entries, c.shared.encode(rec.id, e))
		}
	}
	c.shared.set(entries)
}
