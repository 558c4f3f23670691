package pawl

import (
	"context"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// A line is the jobs of one group, or of one merge key, in one queue. All but
// its head are blocked, and the lowest id among them goes next: ids come from
// the database, so a job that committed before another began has the lower.
//
// Only the engine's own short transactions lock a line. A caller's transaction
// leaves a request instead, which becomes visible together with its job. So a
// job is never stranded by a head that finished while it was uncommitted.

// A line's name is its queue, one of these, and the group or merge key.
const (
	groupMark = "\x00"
	mergeMark = "\x01"
)

func lineName(r *Request) query.Raw {
	switch {
	case r.Group != "":
		return query.Raw(r.Queue + groupMark + r.Group)
	case r.MergeKey != "":
		return query.Raw(r.Queue + mergeMark + r.MergeKey)
	}
	return ""
}

func splitLine(line query.Raw) (group, mergeKey string) {
	name := string(line)
	switch at := strings.IndexAny(name, groupMark+mergeMark); {
	case at < 0:
		return "", ""
	case name[at] == groupMark[0]:
		return name[at+1:], ""
	default:
		return "", name[at+1:]
	}
}

// member is a job in a line.
type member struct {
	id   int64
	line query.Raw
}

var (
	blockedMembers = query.NewTable("pawl_blocked", "job_id, line", func(m *member) []any { return []any{&m.id, &m.line} })
	lineHeads      = query.NewTable("pawl_lines", "name, head", func(m *member) []any { return []any{&m.line, &m.id} })
	storedRequests = query.NewTable("pawl_line_requests", "id, line", func(m *member) []any { return []any{&m.id, &m.line} })
	newRequests    = query.NewTable("pawl_line_requests", "line", func(line *query.Raw) []any { return []any{line} })
)

// joinLines lists blocked jobs in their lines.
func (ch *change) joinLines(ctx context.Context, members []member) error {
	for _, m := range members {
		ch.lines[m.line] = true
	}
	return blockedMembers.Insert(ctx, ch, members)
}

// leaveLine notes that a job, which may be in no line, has finished or changed.
func (ch *change) leaveLine(line query.Raw) {
	if _, noted := ch.lines[line]; !noted && line != "" {
		ch.lines[line] = false
	}
}

// advanceLines gives a head to each touched line that needs one. unborn has
// the jobs that this transaction is enqueueing, which learn what became of them.
func (ch *change) advanceLines(ctx context.Context, unborn map[int64]*newJob) error {
	if len(ch.lines) == 0 {
		return nil
	}
	defer clear(ch.lines)
	names := sortedKeys(ch.lines)
	if ch.guest {
		ch.tx.AfterCommit(ch.client.wakeups.pollNow)
		return newRequests.Insert(ctx, ch, names)
	}
	if err := lineHeads.Upsert(ctx, ch, slice.Map(names, func(name query.Raw) member { return member{line: name} }), 1, "head = old.head"); err != nil {
		return err
	}
	if err := ch.mergeLines(ctx, names, unborn); err != nil {
		return err
	}
	heads, empty, err := ch.nextHeads(ctx, names)
	if err != nil {
		return err
	}
	if err := query.Delete(ctx, ch, lineHeads, empty); err != nil {
		return err
	}
	return ch.unblock(ctx, heads, unborn)
}

// nextHeads looks at locked lines, and returns the job that goes next in each
// one that is free, and the names of the free ones that have no job left.
func (ch *change) nextHeads(ctx context.Context, names []query.Raw) (heads []member, empty []query.Raw, err error) {
	type front struct {
		name            query.Raw
		headState, next int64
		deadIn          string
	}
	fronts, err := query.Select(ctx, ch, func(f *front) []any { return []any{&f.name, &f.headState, &f.deadIn, &f.next} }, `
		SELECT l.name,
			COALESCE((SELECT state FROM pawl_jobs WHERE id = l.head), 0),
			COALESCE((SELECT CASE WHEN state = ? THEN queue END FROM pawl_finished WHERE id = l.head), ''),
			COALESCE((SELECT job_id FROM pawl_blocked {index pawl_blocked_line} WHERE line = l.name ORDER BY line, job_id LIMIT 1), 0)
		FROM pawl_lines l {primary} WHERE l.name IN (?)`, dead, names)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range fronts {
		taken := f.headState != absent && f.headState != blocked // a redriven head rejoins as blocked
		if group, _ := splitLine(f.name); f.deadIn != "" && group != "" {
			queue, err := ch.queue(ctx, f.deadIn)
			if err != nil {
				return nil, nil, err
			}
			taken = queue.settings.HoldGroups
		}
		switch {
		case taken:
		case f.next == 0:
			empty = append(empty, f.name)
		default:
			heads = append(heads, member{f.next, f.name})
		}
	}
	return heads, empty, nil
}

func (ch *change) unblock(ctx context.Context, heads []member, unborn map[int64]*newJob) error {
	ids := slice.Map(heads, func(m member) int64 { return m.id })
	slices.Sort(ids)
	jobs, err := ch.lockJobs(ctx, ids)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if born := unborn[job.id]; born != nil {
			born.placement = ch.place(job.id, job.priority, job.attempts, job.runAt)
		}
	}
	if err := ch.placeAll(ctx, jobs); err != nil {
		return err
	}
	if err := query.Delete(ctx, ch, blockedMembers, ids); err != nil {
		return err
	}
	return lineHeads.Update(ctx, ch, heads)
}

// serveLineRequests advances a step's worth of the lines that callers' committed
// transactions asked for.
func (c *Client) serveLineRequests(ctx context.Context) (served int, err error) {
	err = c.transact(ctx, func(ch *change) error {
		requests, err := storedRequests.Select(ctx, ch, "ORDER BY id LIMIT ? {skip locked}", step)
		if err != nil {
			return err
		}
		served = len(requests)
		for _, request := range requests {
			ch.lines[request.line] = true
		}
		return query.Delete(ctx, ch, storedRequests, slice.Map(requests, func(m member) int64 { return m.id }))
	})
	return served, err
}

// requestEveryGroup has each group of a queue looked at again.
func (ch *change) requestEveryGroup(ctx context.Context, queue string) error {
	ch.tx.AfterCommit(ch.client.wakeups.pollNow)
	_, err := query.Exec(ctx, ch, "INSERT INTO pawl_line_requests (line) SELECT name FROM pawl_lines WHERE name >= ? AND name < ?",
		query.Raw(queue+groupMark), query.Raw(queue+mergeMark))
	return err
}
