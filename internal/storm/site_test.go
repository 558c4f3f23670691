package storm

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/testnode"
)

var (
	full = flag.Bool("full", false, "run storms at their full size")
	seed = flag.Uint64("seed", 1, "seeds the clients and the simulators' faults")
)

func TestMain(m *testing.M) {
	_, remove := testnode.Build()
	defer remove()
	m.Run()
}

func onEachDatabase(t *testing.T, storm func(t *testing.T, database string)) {
	sideBySide(t, []string{testdb.SQLite, testdb.Postgres, testdb.MySQL, testdb.MariaDB}, func(t *testing.T, kind string) {
		storm(t, testdb.URL(t, kind))
	})
}

// Small storms mostly wait for killed nodes' leases, so they all run at once, whatever -parallel says.
func sideBySide(t *testing.T, names []string, storm func(t *testing.T, name string)) {
	var storms sync.WaitGroup
	for _, name := range names {
		run := func() { t.Run(name, func(t *testing.T) { storm(t, name) }) }
		if *full {
			run()
		} else {
			storms.Go(run)
		}
	}
	storms.Wait()
}

// site is a cluster and a client of it. Its methods may be called from any goroutine:
// they fail the test with Errorf, and end ctx, so that the others stop too.
type site struct {
	t       *testing.T
	ctx     context.Context
	stop    context.CancelFunc
	cluster *testnode.Cluster
	client  *http.Client
	// unanswered counts the calls that no node answered, or took.
	unanswered atomic.Int64
	kills      int
}

func newSite(t *testing.T, database string) *site {
	s := &site{t: t, cluster: testnode.NewCluster(t, database), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 512}}}
	s.ctx, s.stop = context.WithCancel(t.Context())
	t.Cleanup(s.client.CloseIdleConnections)
	return s
}

func (s *site) simulate(simulator http.Handler) string {
	url, stop, err := sim.Serve(simulator)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(stop)
	return url
}

// killNode gives the nodes kill -9 in turn, and starts them again. It is for one goroutine at a time.
func (s *site) killNode() {
	s.kills++
	victim := s.cluster.Nodes[s.kills%len(s.cluster.Nodes)]
	victim.Kill()
	if err := victim.Start(); err != nil {
		s.fail("%v", err)
	}
}

// expectSome fails a storm that was too mild to show anything.
func (s *site) expectSome(seen map[string]int) {
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		if s.t.Logf("%7d %s", seen[name], name); seen[name] == 0 {
			s.t.Errorf("the storm had no %s", name)
		}
	}
}

func (f findings) report(t *testing.T) {
	t.Errorf("%d promises were broken:\n%s", len(f), strings.Join(f[:min(len(f), 30)], "\n"))
}

func (s *site) fail(format string, args ...any) {
	if s.ctx.Err() == nil {
		s.t.Errorf(format, args...)
	}
	s.stop()
}

type request struct {
	method, path, key string
	in, out           any
	// mayConflict allows the answer 409.
	mayConflict bool
	// once is for a request that must not be repeated if it may have taken effect.
	once bool
	// node, if set, is asked in place of the load balancer.
	node *testnode.Node
}

// call repeats a request until a node has answered it, and returns the status, or 0 if none did.
func (s *site) call(r request) (status int) {
	var answer []byte
	var err error
	var givenUp bool
	answered := s.await(time.Minute, func() bool {
		status, answer, err = s.send(r)
		again := err != nil || status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests
		if again {
			s.unanswered.Add(1)
		}
		givenUp = again && r.once && status != http.StatusTooManyRequests
		return !again || givenUp
	})
	if givenUp {
		return 0
	}
	if status == http.StatusConflict && r.mayConflict {
		return status
	}
	if answered && status/100 == 2 && r.out != nil {
		err = json.Unmarshal(answer, r.out)
	}
	if err != nil || status/100 != 2 {
		s.fail("%s %s: %d %s %v", r.method, r.path, status, answer, err)
		return 0
	}
	return status
}

func (s *site) send(r request) (status int, answer []byte, err error) {
	var body []byte
	if r.in != nil {
		if body, err = json.Marshal(r.in); err != nil {
			return 0, nil, err
		}
	}
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	base := s.cluster.URL
	if r.node != nil {
		base = r.node.URL()
	}
	request, err := http.NewRequestWithContext(ctx, r.method, base+r.path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + s.cluster.Key}, "Content-Type": {"application/json"}}
	if r.key != "" {
		request.Header.Set("Idempotency-Key", r.key)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

// await reports whether condition came true in time. It looks ever less often.
func (s *site) await(patience time.Duration, condition func() bool) bool {
	for gap, limit := 10*time.Millisecond, time.After(patience); !condition(); gap = min(2*gap, 250*time.Millisecond) {
		select {
		case <-time.After(gap):
		case <-limit:
			return false
		case <-s.ctx.Done():
			return false
		}
	}
	return true
}

// pages returns all the items of a list, whose path has a query.
func pages[T any](s *site, path string) (all []T) {
	for cursor := new(""); cursor != nil; {
		var page struct {
			Items []T
			Next  *string
		}
		s.call(request{method: http.MethodGet, path: path + "&cursor=" + *cursor, out: &page})
		all, cursor = append(all, page.Items...), page.Next
	}
	return all
}
