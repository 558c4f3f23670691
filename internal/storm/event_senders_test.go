package storm

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

var firstMoment = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func userOf(n int) string  { return fmt.Sprint("user-", n%5000) }
func millisOf(n int) int64 { return firstMoment.UnixMilli() + int64(n) }

type tracked struct {
	ID        string          `json:"id,omitempty"`
	Topic     string          `json:"topic"`
	UserID    string          `json:"user_id"`
	Timestamp int64           `json:"timestamp"`
	Params    json.RawMessage `json:"params,omitempty"`

	n      int
	poison bool
}

// flood is the senders, and their own record of what they were told.
type flood struct {
	*tracker
	// oneIn is how rare poison is among its topic's events, and blank parameters among all.
	oneIn int

	mu           sync.Mutex
	record       map[int]sent
	next         int
	acknowledged int
	repeats      int
}

func newFlood(tr *tracker, oneIn int) *flood {
	return &flood{tracker: tr, oneIn: oneIn, record: map[int]sent{}}
}

// pour has senders go on until so many more events are acknowledged, and calls midway while
// they are at it. One more keeps up a trickle, however long that takes.
func (f *flood) pour(senders, events int, midway func()) {
	half, all := f.acknowledged+events/2, f.acknowledged+events
	halfway, over := make(chan struct{}), make(chan struct{})
	reach := sync.OnceFunc(func() { close(halfway) })
	var running sync.WaitGroup
	for range senders {
		running.Go(func() {
			defer reach()
			for soFar := 0; soFar < all && f.ctx.Err() == nil; {
				if soFar = f.sendSome(); soFar >= half {
					reach()
				}
			}
		})
	}
	running.Go(func() {
		for {
			select {
			case <-over:
				return
			case <-time.After(100 * time.Millisecond):
				f.sendSome()
			}
		}
	})
	<-halfway
	midway()
	close(over)
	running.Wait()
}

// sendSome sends one event or a batch of mixed topics, and returns how many are acknowledged in all.
func (f *flood) sendSome() (soFar int) {
	f.mu.Lock()
	random := rand.New(rand.NewPCG(*seed, uint64(f.next)))
	first, count := f.next, []int{1, 1, 10, 100}[random.IntN(4)]
	f.next += count
	f.mu.Unlock()

	withIDs := random.IntN(2) == 0
	batch := make([]tracked, count)
	for i := range batch {
		batch[i] = f.invent(first+i, withIDs, random)
	}
	outcome, repeats := f.post(batch, withIDs), 0
	if withIDs && random.IntN(4) == 0 {
		f.post(batch[count/2:], true)
		repeats = count - count/2
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.repeats += repeats
	for _, e := range batch {
		record := sent{e.Topic, outcome, e.poison}
		if e.Params == nil {
			record.fate = rejected
		} else if outcome == acknowledged {
			f.acknowledged++
		}
		f.record[e.n] = record
	}
	return f.acknowledged
}

// invent makes poison of two kinds: one that Pawl can see is no number, and one that only the table's CHECK refuses.
func (f *flood) invent(n int, withID bool, random *rand.Rand) tracked {
	e := tracked{Topic: topics[random.IntN(len(topics))], UserID: userOf(n), Timestamp: millisOf(n), n: n}
	if withID {
		e.ID = fmt.Sprintf("%016x", random.Uint64())
	}
	image := "7"
	if e.poison = e.Topic == toUserTable && random.IntN(f.oneIn) == 0; e.poison {
		image = []string{`"seven"`, "-7"}[random.IntN(2)]
	}
	if random.IntN(f.oneIn) > 0 {
		e.Params = fmt.Appendf(nil, `{"n":%d,"imageId":%s,"page":"/相册/spring"}`, n, image)
	}
	return e
}

// post repeats a request whose events have ids until it is answered. Without
// ids, a repeat is safe only after 429, which says that nothing was stored.
func (f *flood) post(batch []tracked, withIDs bool) fate {
	var answer struct {
		Accepted int
		Rejected []struct{ Index int }
	}
	r := request{method: http.MethodPost, path: "/v1/events", in: batch, out: &answer, once: !withIDs}
	if len(batch) == 1 {
		r.in = batch[0]
	}
	if f.call(r) != http.StatusAccepted {
		// As a sender would, it takes a breath, and does not pour everything into a dead port.
		f.await(time.Minute, func() bool {
			status, _, _ := f.send(request{method: http.MethodGet, path: "/healthz"})
			return status == http.StatusOK
		})
		return unknown
	}
	var blank, refused []int
	for i, e := range batch {
		if e.Params == nil {
			blank = append(blank, i)
		}
	}
	for _, r := range answer.Rejected {
		refused = append(refused, r.Index)
	}
	if !slices.Equal(refused, blank) || answer.Accepted != len(batch)-len(blank) {
		f.fail("of %d events from %d on, %v were blank, and the answer was %+v", len(batch), batch[0].n, blank, answer)
	}
	return acknowledged
}
