package pawl

import (
	"context"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// mergeLines leaves one job that is not running in each of the locked lines
// that has a merge key and that a job joined. It takes the newest payload and
// the earliest run time, and starts afresh if it has been tried.
func (ch *change) mergeLines(ctx context.Context, names []query.Raw, unborn map[int64]*newJob) error {
	pending, err := ch.lockPending(ctx, slices.DeleteFunc(slices.Clone(names), func(name query.Raw) bool {
		_, mergeKey := splitLine(name)
		return mergeKey == "" || !ch.lines[name]
	}))
	if err != nil || len(pending) == 0 {
		return err
	}
	if err := ch.updateSurvivors(ctx, pending); err != nil {
		return err
	}
	var erased []*newJob
	var ended []int64
	var causes []ending
	for _, jobs := range pending {
		survivor := jobs[0].id
		for _, job := range jobs[1:] {
			if born := unborn[job.id]; born != nil { // nobody has seen its id
				born.sameAs = &newJob{placement: placement{id: survivor}}
				ch.move(job.queue, job.state, absent).enqueued--
				erased = append(erased, born)
			} else {
				ch.move(job.queue, job.state, cancelled)
				ended = append(ended, job.id)
				causes = append(causes, ending{id: job.id, cause: query.Raw(fmt.Sprintf("merged into job %d", survivor))})
			}
		}
	}
	if err := query.Delete(ctx, ch, blockedMembers, append(slice.Map(erased, func(job *newJob) int64 { return job.id }), ended...)); err != nil {
		return err
	}
	if err := ch.erase(ctx, erased); err != nil {
		return err
	}
	if err := ch.finish(ctx, ended, cancelled); err != nil {
		return err
	}
	return endings.Update(ctx, ch, causes)
}

// lockPending returns, oldest first, the jobs that are not running in each of
// the lines that has several. A job that someone else has locked may be about
// to start, so it counts as running.
func (ch *change) lockPending(ctx context.Context, names []query.Raw) (map[query.Raw][]liveJob, error) {
	if len(names) == 0 {
		return nil, nil
	}
	heads, err := query.Column[int64](ctx, ch, "SELECT head FROM pawl_lines {primary} WHERE name IN (?)", names)
	if err != nil {
		return nil, err
	}
	ids, err := query.Column[int64](ctx, ch, "SELECT job_id FROM pawl_blocked {index pawl_blocked_line} WHERE line IN (?)", names)
	if err != nil {
		return nil, err
	}
	ids = append(ids, heads...)
	slices.Sort(ids)
	jobs, err := liveJobs.Select(ctx, ch, "{primary} WHERE id IN (?) ORDER BY id {skip locked}", slices.Compact(ids))
	pending := map[query.Raw][]liveJob{}
	for _, job := range jobs {
		if job.state != running {
			pending[job.line] = append(pending[job.line], job)
		}
	}
	for line, jobs := range pending {
		if len(jobs) == 1 {
			delete(pending, line)
		}
	}
	return pending, err
}

func (ch *change) updateSurvivors(ctx context.Context, pending map[query.Raw][]liveJob) error {
	var newest []int64
	for _, jobs := range pending {
		newest = append(newest, jobs[len(jobs)-1].id)
	}
	contents, err := readBodies(ctx, ch, newest)
	if err != nil {
		return err
	}
	var updated []body
	var moved []placement
	var tried []int64
	for _, jobs := range pending {
		survivor := jobs[0]
		updated = append(updated, body{id: survivor.id, payload: contents[jobs[len(jobs)-1].id].payload})
		runAt := slices.Min(slice.Map(jobs, func(job liveJob) int64 { return job.runAt }))
		if survivor.fence > 0 {
			tried = append(tried, survivor.id)
		} else if runAt == survivor.runAt || survivor.state == ready {
			continue
		}
		p := ch.place(survivor.id, survivor.priority, 0, runAt)
		if survivor.state == blocked {
			p.state, p.turn, p.wakeAt = blocked, 0, 0
		}
		ch.move(survivor.queue, survivor.state, p.state)
		moved = append(moved, p)
	}
	if err := ch.replacePayloads(ctx, updated); err != nil {
		return err
	}
	if err := ch.renewIdentity(ctx, tried); err != nil {
		return err
	}
	return placements.Update(ctx, ch, moved)
}
