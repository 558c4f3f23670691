package storm

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testnode"
)

// claimed is a job as a remote worker gets it.
type claimed[T any] struct {
	ID, Token, Queue, Group string
	Attempt                 int
	Payload                 T
}

// verdict is a worker's report: of success, unless it has an error.
type verdict struct {
	ID        string `json:"id"`
	Token     string `json:"token"`
	Error     string `json:"error,omitempty"`
	Permanent bool   `json:"permanent,omitempty"`
}

// background repeats step on so many goroutines. stop lets the steps under way finish.
func (s *site) background(goroutines int, step func(goroutine int)) (stop func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	var running sync.WaitGroup
	for i := range goroutines {
		running.Go(func() {
			for ctx.Err() == nil {
				step(i)
			}
		})
	}
	stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(stop)
	return stop
}

func claim[T any](s *site, queue string, most int) []claimed[T] {
	var answer struct{ Jobs []claimed[T] }
	s.call(request{method: http.MethodPost, path: "/v1/queues/" + queue + "/claim", in: map[string]any{"max": most, "wait": "300ms"}, out: &answer})
	return answer.Jobs
}

// submit repeats verdicts until the fate of each is known, and returns the ids of the jobs that they completed.
func (s *site) submit(verdicts ...verdict) (completed map[string]bool) {
	completed = map[string]bool{}
	for len(verdicts) > 0 && s.ctx.Err() == nil {
		in := map[string][]verdict{}
		for _, v := range verdicts {
			if v.Error == "" {
				in["done"] = append(in["done"], v)
			} else {
				in["fail"] = append(in["fail"], v)
			}
		}
		var out map[string][]struct {
			Status      int
			Code, Error string
		}
		s.call(request{method: http.MethodPost, path: "/v1/jobs/settle", in: in, out: &out})
		verdicts = nil
		for list, outcomes := range out {
			for i, o := range outcomes {
				switch v := in[list][i]; {
				case o.Status == http.StatusOK:
					completed[v.ID] = v.Error == ""
				case o.Status == http.StatusServiceUnavailable:
					verdicts = append(verdicts, v)
				case o.Code != "lease_lost":
					s.fail("%s for job %s: %+v", list, v.ID, o)
				}
			}
		}
	}
	return completed
}

type queueState struct {
	Counts           struct{ Waiting, Blocked, Ready, Running, Done, Dead, Cancelled int }
	UnavailableSince string `json:"unavailable_since"`
}

func (q queueState) unfinished() int {
	return q.Counts.Waiting + q.Counts.Blocked + q.Counts.Ready + q.Counts.Running
}

func (s *site) queue(name string) (q queueState) {
	s.call(request{method: http.MethodGet, path: "/v1/queues/" + name, out: &q})
	return q
}

// storedJob is a job as the API lists it.
type storedJob[T any] struct {
	ID, State, Worker string
	Attempts          int
	Payload           T
}

// require fails the storm unless what comes true.
func (s *site) require(what string, condition func() bool) {
	if !s.await(2*time.Minute, condition) {
		s.fail("gave up waiting for %s", what)
	}
}

// metric adds up a node's series of one name that have all of labels.
func (s *site) metric(node *testnode.Node, name string, labels ...string) (sum int) {
	status, text, err := s.send(request{method: http.MethodGet, path: "/metrics", node: node})
	if status != http.StatusOK {
		s.fail("GET /metrics: %d %v", status, err)
	}
	for line := range strings.Lines(string(text)) {
		series, value, _ := strings.Cut(strings.TrimSpace(line), "} ")
		if strings.HasPrefix(series, name+"{") && !slices.ContainsFunc(labels, func(l string) bool { return !strings.Contains(series, l) }) {
			count, _ := strconv.ParseFloat(value, 64)
			sum += int(count)
		}
	}
	return sum
}

func (f findings) has(promise string) bool {
	return slices.ContainsFunc(f, func(line string) bool { return strings.HasPrefix(line, promise+": ") })
}

// expectOnly checks that promise, and no other, was found broken. "" is for none.
func (f findings) expectOnly(t *testing.T, promise string) {
	t.Helper()
	if (f == nil) != (promise == "") || slices.ContainsFunc(f, func(line string) bool { return !strings.HasPrefix(line, promise+": ") }) {
		t.Errorf("the findings are %q, and should be of %q", f, promise)
	}
}
