package storm

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/testnode"
)

// parcel is the payload of a job that goes round. Place counts from 0 in its group, if it has one.
type parcel struct {
	N     int    `json:"n"`
	Group string `json:"parcel_group"`
	Place int    `json:"place"`
}

// parcelMark is in each parcel's JSON, and in nothing else that goes to a broker.
const parcelMark = `"parcel_group"`

// relay is a site whose jobs go from the queue outbox, through a broker, to the queue inbox.
type relay struct {
	*site
	mu       sync.Mutex
	next     int
	places   map[string]int
	seenJobs map[string]bool
	relayEvidence
}

// relayEvidence is the senders' and the workers' own records, and the outbox as it was left.
type relayEvidence struct {
	acknowledged map[int]parcel
	// arrived has a parcel for each job of the inbox, in the order in which they were first handed out.
	arrived []parcel
	outbox  []storedJob[parcel]
}

// trickle is the batch of a sender that has waited in vain for room.
const trickle = 8

type relaySize struct {
	senders, batch int
	// window is how far the senders may get ahead of the workers, before they slow to a trickle.
	window int
	// between is how many parcels arrive before each fault, and after the last.
	between, faults int
}

// onRelayDatabases takes only one in the small form, since each storm has a broker of its own.
func onRelayDatabases(t *testing.T, small string, storm func(t *testing.T, r *relay, size relaySize)) {
	kinds, size := []string{small}, relaySize{4, 20, 400, 400, 1}
	if *full {
		kinds, size = []string{testdb.Postgres, testdb.MySQL, testdb.MariaDB}, relaySize{16, 100, 10_000, 15_000, 3}
	}
	sideBySide(t, kinds, func(t *testing.T, kind string) { storm(t, newRelay(t, testdb.URL(t, kind)), size) })
}

func newRelay(t *testing.T, database string) *relay {
	r := &relay{site: newSite(t, database), places: map[string]int{}, seenJobs: map[string]bool{}}
	r.acknowledged = map[int]parcel{}
	return r
}

// weather keeps parcels going round through every fault, and returns once all is quiet.
// drained reports that the broker has nothing more for the source.
func (r *relay) weather(size relaySize, fault func(), drained func() bool) {
	began := time.Now()
	stopWorkers := r.background(4, func(int) { r.receive() })
	stopSenders := r.background(size.senders, func(sender int) {
		if r.await(500*time.Millisecond, func() bool { sent, arrived := r.tally(); return sent-arrived < size.window }) {
			r.sendSome(sender, size.batch)
		} else {
			r.sendSome(sender, trickle)
		}
	})
	for i := 0; i <= size.faults && r.ctx.Err() == nil; i++ {
		_, before := r.tally()
		r.require("parcels to arrive", func() bool { _, arrived := r.tally(); return arrived >= before+size.between })
		if i < size.faults {
			fault()
		}
	}
	stopSenders()
	r.settle(time.Minute, drained)
	stopWorkers()
	r.t.Logf("after %v: %d parcels acknowledged, and %d arrived", time.Since(began).Round(time.Second), len(r.acknowledged), len(r.arrived))
}

// settle looks at each stage only once the one before it is empty, so no late copy can follow.
func (r *relay) settle(patience time.Duration, drained func() bool) {
	r.require("the outbox to empty", func() bool { return r.queue("outbox").unfinished() == 0 })
	r.await(patience, func() bool { sent, arrived := r.tally(); return arrived >= sent }) // if not, the judge says which are missing
	r.require("the broker to empty", drained)
	r.require("the inbox to empty", func() bool { return r.queue("inbox").unfinished() == 0 })
	r.outbox = pages[storedJob[parcel]](r.site, "/v1/jobs?queue=outbox&limit=1000")
}

func (r *relay) tally() (acknowledged, arrived int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.acknowledged), len(r.arrived)
}

// sendSome enqueues a batch. A group has one sender, which waits for each answer, so its order is known.
func (r *relay) sendSome(sender, count int) {
	type job struct {
		Queue   string `json:"queue"`
		Key     string `json:"key"`
		Group   string `json:"group,omitempty"`
		Payload parcel `json:"payload"`
	}
	jobs := make([]job, count)
	r.mu.Lock()
	random := rand.New(rand.NewPCG(*seed, uint64(r.next)))
	for i := range jobs {
		p := parcel{N: r.next}
		if r.next++; random.IntN(4) > 0 {
			p.Group = fmt.Sprintf("order-%d-%d", sender, random.IntN(2*count))
			p.Place = r.places[p.Group]
			r.places[p.Group]++
		}
		jobs[i] = job{"outbox", fmt.Sprint(p.N), p.Group, p}
	}
	r.mu.Unlock()
	if r.call(request{method: http.MethodPost, path: "/v1/jobs", in: map[string][]job{"jobs": jobs}}) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, j := range jobs {
		r.acknowledged[j.Payload.N] = j.Payload
	}
}

func (r *relay) receive() {
	var verdicts []verdict
	jobs := claim[parcel](r.site, "inbox", 200)
	r.mu.Lock()
	for _, job := range jobs {
		if verdicts = append(verdicts, verdict{ID: job.ID, Token: job.Token}); !r.seenJobs[job.ID] {
			job.Payload.Group = job.Group // so a group that was dropped on the way shows as a change
			r.seenJobs[job.ID], r.arrived = true, append(r.arrived, job.Payload)
		}
	}
	r.mu.Unlock()
	r.submit(verdicts...)
}

// intake is what a node's source has done since the node started.
type intake struct{ Moved, Repeats int }

func (r *relay) intake(nodes ...*testnode.Node) (sum intake) {
	for _, node := range nodes {
		var connectors struct {
			Items []struct {
				Role string
				intake
			}
		}
		r.call(request{method: http.MethodGet, path: "/v1/connectors", out: &connectors, node: node})
		for _, c := range connectors.Items {
			if c.Role == "source" {
				sum = intake{sum.Moved + c.Moved, sum.Repeats + c.Repeats}
			}
		}
	}
	return sum
}

func (e relayEvidence) judge() (f findings) {
	copies := map[int]int{}
	for _, p := range e.arrived {
		if copies[p.N]++; p != e.acknowledged[p.N] {
			f.add("changed", "%+v was never sent", p)
		}
	}
	for n := range e.acknowledged {
		if copies[n] == 0 {
			f.add("lost", "parcel %d", n)
		} else if copies[n] > 1 {
			f.add("doubled", "parcel %d became %d jobs", n, copies[n])
		}
	}
	for _, job := range e.outbox {
		if job.State != "done" {
			f.add("undelivered", "parcel %d is %s", job.Payload.N, job.State)
		}
	}
	if len(e.outbox) != len(e.acknowledged) {
		f.add("miscounted", "the outbox has %d jobs for %d parcels", len(e.outbox), len(e.acknowledged))
	}
	slices.Sort(f)
	return f
}

// judgeAttempts is for a storm that killed no node, since a lost lease does spend an attempt.
func (e relayEvidence) judgeAttempts() (f findings) {
	for _, job := range e.outbox {
		if job.Attempts != 1 {
			f.add("attempt spent", "parcel %d took %d", job.Payload.N, job.Attempts)
		}
	}
	return f
}

func (e relayEvidence) judgeOrder() (f findings) {
	last := map[string]int{}
	for _, p := range e.arrived {
		if p.Group != "" && p.Place < last[p.Group] {
			f.add("out of order", "%d of %s came after %d", p.Place, p.Group, last[p.Group])
		}
		last[p.Group] = p.Place
	}
	return f
}

func TestTheJudgeOfParcelsCanFail(t *testing.T) {
	first, second := parcel{1, "a", 0}, parcel{2, "a", 1}
	for want, spoil := range map[string]func(*relayEvidence){
		"":              func(*relayEvidence) {},
		"lost":          func(e *relayEvidence) { e.arrived = e.arrived[1:] },
		"doubled":       func(e *relayEvidence) { e.arrived = append(e.arrived, second) },
		"changed":       func(e *relayEvidence) { e.arrived[0].Group = "" },
		"undelivered":   func(e *relayEvidence) { e.outbox[0].State = "dead" },
		"miscounted":    func(e *relayEvidence) { e.outbox = e.outbox[1:] },
		"attempt spent": func(e *relayEvidence) { e.outbox[0].Attempts++ },
		"out of order":  func(e *relayEvidence) { slices.Reverse(e.arrived) },
	} {
		done := storedJob[parcel]{State: "done", Attempts: 1}
		e := relayEvidence{map[int]parcel{1: first, 2: second}, []parcel{first, second}, []storedJob[parcel]{done, done}}
		spoil(&e)
		slices.Concat(e.judge(), e.judgeAttempts(), e.judgeOrder()).expectOnly(t, want)
	}
}
