package pawl_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pawl/pawl"
)

// modelJob is what a job should be, by the documented rules alone.
type modelJob struct {
	id       pawl.ID
	group    string
	state    pawl.State // Ready stands for waiting and blocked too
	due      time.Time
	attempts int
	head     bool
	lease    *pawl.Lease
}

type model struct {
	*rig
	random *rand.Rand
	jobs   []*modelJob
	stale  []*pawl.Lease
}

const modelGap = time.Minute

func TestRandomHistoriesMatchAModel(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(modelGap), pawl.LeaseTime(24*time.Hour))
		m := &model{rig: r, random: rand.New(rand.NewPCG(2024, 1))}
		actions := []func(){m.enqueue, m.enqueue, m.claimAll, m.settleOne, m.settleOne, m.settleOne, m.cancel, m.retry, m.wait, m.useStale}
		for range 400 {
			actions[m.random.IntN(len(actions))]()
			m.chooseHeads()
		}
		for _, job := range m.jobs {
			r.expect(job.id, m.stateOf(job), job.attempts)
		}
	})
}

func (m *model) now() time.Time { return m.store.Now() }

func (m *model) pick(states ...pawl.State) *modelJob {
	jobs := slices.DeleteFunc(slices.Clone(m.jobs), func(j *modelJob) bool { return !slices.Contains(states, j.state) })
	if len(jobs) == 0 {
		return nil
	}
	return jobs[m.random.IntN(len(jobs))]
}

func (m *model) chooseHeads() {
	taken := map[string]bool{}
	for _, job := range m.jobs {
		job.head = job.head && (job.state == pawl.Ready || job.state == pawl.Running)
		taken[job.group] = taken[job.group] || job.head
	}
	for _, job := range m.jobs {
		if job.state == pawl.Ready && (job.group == "" || !taken[job.group]) {
			job.head, taken[job.group] = true, true
		}
	}
}

func (m *model) stateOf(job *modelJob) pawl.State {
	switch {
	case job.state != pawl.Ready:
		return job.state
	case !job.head:
		return pawl.Blocked
	case job.due.After(m.now()):
		return pawl.Waiting
	}
	return pawl.Ready
}

func (m *model) enqueue() {
	delay := time.Duration(m.random.IntN(2)) * modelGap
	job := &modelJob{group: []string{"", "a", "b", "c"}[m.random.IntN(4)], state: pawl.Ready, due: m.now().Add(delay)}
	options := []pawl.JobOption{pawl.Group(job.group), pawl.Delay(delay), pawl.Priority(m.random.IntN(3)), pawl.Key(fmt.Sprint(len(m.jobs)))}
	if m.random.IntN(2) == 0 {
		tx := m.begin()
		job.id = m.addIn(tx, "a", options...).ID
		m.ok(tx.Commit())
		m.pass(0)
	} else {
		job.id = m.add("a", options...)
	}
	m.jobs = append(m.jobs, job)
}

func (m *model) claimAll() {
	leases := m.claim(pawl.MaxBatch)
	for _, job := range m.jobs {
		at := slices.IndexFunc(leases, func(l *pawl.Lease) bool { return l.ID == job.id })
		if claimed := at >= 0; claimed != (m.stateOf(job) == pawl.Ready) {
			m.t.Fatalf("job %d should be %s, and claimed is %v", job.id, m.stateOf(job), claimed)
		} else if claimed {
			job.state, job.lease = pawl.Running, leases[at]
			job.attempts++
		}
	}
}

func (m *model) settleOne() {
	job := m.pick(pawl.Running)
	if job == nil {
		return
	}
	outcome := []error{nil, nil, errBoom, errBoom, pawl.NotBefore(m.now().Add(modelGap))}[m.random.IntN(5)]
	m.ok(m.report(job.lease, outcome).Err)
	job.state, job.due = pawl.Ready, m.now().Add(modelGap)
	switch {
	case outcome == nil:
		job.state = pawl.Done
		return
	case outcome.Error() != "boom":
		job.attempts--
	case job.attempts == 2:
		job.state = pawl.Dead
	}
	m.stale = append(m.stale, job.lease)
}

func (m *model) cancel() {
	if job := m.pick(pawl.Ready, pawl.Running, pawl.Dead); job != nil {
		m.ok(m.Cancel(m.ctx, job.id))
		if job.state == pawl.Running {
			m.stale = append(m.stale, job.lease)
		}
		job.state = pawl.Cancelled
	}
}

func (m *model) retry() {
	if job := m.pick(pawl.Dead, pawl.Cancelled); job != nil {
		m.ok(m.Retry(m.ctx, job.id))
		job.state, job.due, job.attempts = pawl.Ready, m.now(), 0
	}
}

func (m *model) wait() { m.pass(modelGap / 2) }

func (m *model) useStale() {
	if len(m.stale) > 0 {
		m.is(m.report(m.stale[m.random.IntN(len(m.stale))], nil).Err, pawl.ErrLeaseLost)
	}
}
