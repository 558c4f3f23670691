package order

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/system"
	"github.com/pawl/pawl/internal/testdb"
)

func relayed(c *Config) { c.Relay = &Relay{} }

// sent empties a queue, as a broker's connector would.
func (r *rig) sent(queue string) (bodies []string) {
	r.advance(0)
	ctx := system.Allow(r.ctx)
	for _, lease := range must(r.client.Claim(ctx, queue, pawl.ClaimOptions{Max: 100})) {
		bodies = append(bodies, string(lease.Payload))
		r.is(r.client.Settle(ctx, pawl.Outcome{ID: lease.ID, Token: lease.Token})[0].Err, nil)
	}
	return bodies
}

func (r *rig) arrive(bodies ...string) {
	must(r.client.Enqueue(system.Allow(r.ctx), slice.Map(bodies, func(body string) pawl.Request {
		return pawl.Request{Queue: RelayIn, Payload: json.RawMessage(body)}
	})...))
	r.advance(0)
}

func naming(id string) string { return `{"order_id":"` + id + `"}` }

func TestRelay(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		r := newRig(t, url, onlyAlipay, relayed)
		for _, scene := range []func(*rig){relayedOnce, lostMessage, forgedMessages} {
			scene(r)
		}
	})
}

func relayedOnce(r *rig) {
	id := r.paid("both")
	r.advance(0)
	r.expect(id, Paid)
	r.equal("the group", r.jobs(RelayOut, pawl.Ready)[0].Group, id)
	r.equal("what went out", r.sent(RelayOut), []string{naming(id)})
	r.arrive(naming(id), naming(id))
	r.expect(id, Fulfilled)
	r.arrive(naming(id))
	r.skip(time.Minute)
	r.equal("calls, and bypassed orders", []int64{r.Stats().Calls["done"], r.Stats().Bypassed}, []int{1, 0})
}

func lostMessage(r *rig) {
	id := r.paid("card")
	late := r.sent(RelayOut)
	r.skip(time.Minute - time.Millisecond)
	r.expect(id, Paid)
	r.skip(time.Millisecond)
	r.expect(id, Fulfilled)
	r.arrive(late...)
	r.equal("bypassed orders", r.Stats().Bypassed, 1)
	r.expectPool("card", 19, 0, 1)
}

func forgedMessages(r *rig) {
	unpaid, paid := r.order("card", External), r.paid("card")
	r.arrive(`{"order_id":"` + unpaid + `","status":"paid","bypass":true}`)
	r.expect(unpaid, Pending)
	r.equal("notices", len(r.sent(RelayDead)), 0)

	bad := []string{`null`, `[1]`, `{"order_id":5}`, naming("nobody"), `{"order_ids":["` + paid + `"]}`, `"` + strings.Repeat("x", longestQuote) + `"`}
	r.arrive(bad...)
	r.expect(paid, Paid)
	notices, dead := strings.Join(r.sent(RelayDead), "\n"), r.jobs(RelayIn, pawl.Dead)
	r.equal("dead letters", len(dead), len(bad))
	for _, job := range dead {
		want := fmt.Sprintf(`{"problem":"bad_message","job_id":"%s","reason":%q`, job.ID, errNoOrder)
		if body := must(r.client.Job(r.ctx, job.ID)).Payload; len(body) <= longestQuote {
			want += `,"payload":` + string(body)
		}
		if !strings.Contains(notices, want+"}") {
			r.t.Errorf("%s} is not among:\n%.2000s", want, notices)
		}
	}
}

func TestRelayTellsOfEachStop(t *testing.T) {
	r := onSQLite(t, onlyAlipay, relayed)
	told := func(id string, kind ProblemKind) {
		t.Helper()
		r.equal("notices", r.sent(RelayDead), []string{fmt.Sprintf(`{"problem":%q,"order_id":%q}`, kind, id)})
	}
	stalled := r.paid("card")
	r.is(r.client.Cancel(r.ctx, r.jobs(queueOf(fulfilTask, ""), pawl.Waiting)[0].ID), nil)
	told(stalled, ProblemStalled)
	r.arrive(r.sent(RelayOut)...)
	r.expect(stalled, Fulfilled)

	r.upstream.Close()
	failed := r.paid("both")
	r.arrive(r.sent(RelayOut)...)
	for range 2 {
		r.advance(time.Minute)
		r.arrive(naming(failed)) // only a person retries
		r.expect(failed, Failed, ProblemFailed)
		told(failed, ProblemFailed)
		must(r.Retry(r.ctx, failed))
	}
}

func TestOrdersOutliveTheirRelay(t *testing.T) {
	r := onSQLite(t, onlyAlipay, relayed)
	atBroker, back := r.paid("card"), r.paid("card")
	r.sent(RelayOut)
	unsent := r.paid("card")

	r = r.node(func(c *Config) { c.Relay = nil })
	r.arrive(naming(back))
	r.expect(unsent, Fulfilled)
	r.expect(back, Fulfilled)
	r.expect(atBroker, Paid)
	r.skip(time.Minute)
	r.expect(atBroker, Fulfilled)
}
