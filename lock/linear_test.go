package lock_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/pawl/pawl/lock"
)

type asked struct{ action, name, owner, token string }

type answered struct {
	lock.Grant
	refused bool
}

// modelLock is a lock whose holds never expire. Each of its tokens ends in a space.
type modelLock struct {
	owner, tokens string
	fence         int64
}

func (l modelLock) step(in asked, out answered) (bool, modelLock) {
	count, known := strings.Count(l.tokens, " "), strings.Contains(l.tokens, in.token+" ")
	switch {
	case in.action == "acquire" && count == 0:
		return !out.refused && out.Fence > l.fence && out.Count == 1, modelLock{in.owner, out.Token + " ", out.Fence}
	case in.action == "acquire" && in.owner == l.owner:
		tokens := append(strings.Fields(l.tokens), out.Token)
		slices.Sort(tokens)
		l.tokens = strings.Join(tokens, " ") + " "
		return !out.refused && out.Fence == l.fence && out.Count == count+1, l
	case in.action == "acquire", !known:
		return out.refused, l
	case in.action == "renew":
		return !out.refused && out.Fence == l.fence && out.Count == count, l
	}
	l.tokens = strings.Replace(l.tokens, in.token+" ", "", 1)
	return !out.refused && out.Count == count-1, l
}

var lockModel = porcupine.Model{
	Init: func() any { return modelLock{} },
	Step: func(state, in, out any) (bool, any) { return state.(modelLock).step(in.(asked), out.(answered)) },
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byName := make([][]porcupine.Operation, 2)
		for _, op := range history {
			at := strings.Index("xy", op.Input.(asked).name)
			byName[at] = append(byName[at], op)
		}
		return byName
	},
}

// play has eight clients, which share three owners, contend for two names. Some
// of their renewals and releases use tokens that are already released.
func play(t *testing.T, nodes ...node) (history []porcupine.Operation) {
	var mu sync.Mutex
	var clients sync.WaitGroup
	began := time.Now()
	for id := range 8 {
		clients.Go(func() {
			n, random := nodes[id%len(nodes)], rand.New(rand.NewPCG(4, uint64(id)))
			call := func(in asked) (out answered) {
				var err error
				start := time.Since(began)
				switch in.action {
				case "acquire":
					out.Grant, err = n.Acquire(t.Context(), in.name, 0, lock.Owner(in.owner), lock.TTL(time.Hour))
				case "renew":
					out.Grant, err = n.Renew(t.Context(), in.name, in.token, 0)
				case "release":
					out.Count, err = n.Release(t.Context(), in.name, in.token)
				}
				end := time.Since(began)
				if out.refused = errors.Is(err, lock.ErrHeld) || errors.Is(err, lock.ErrLost); err != nil && !out.refused {
					t.Error(err)
				}
				mu.Lock()
				defer mu.Unlock()
				history = append(history, porcupine.Operation{ClientId: id, Input: in, Call: int64(start), Output: out, Return: int64(end)})
				return out
			}
			for granted := 0; granted < 15 && !t.Failed(); {
				in := asked{action: "acquire", name: string("xy"[random.IntN(2)]), owner: fmt.Sprint(random.IntN(3))}
				if in.token = call(in).Token; in.token == "" {
					continue
				}
				granted++
				for _, in.action = range []string{"renew", "release", "release", "renew"}[random.IntN(2) : 2+random.IntN(3)] {
					call(in)
				}
			}
		})
	}
	clients.Wait()
	return history
}

func TestLocksAreLinearizable(t *testing.T) {
	eachStore(t, func(t *testing.T, s site) {
		history := play(t, s.node(t), s.node(t))
		if result := porcupine.CheckOperationsTimeout(lockModel, history, time.Minute); result != porcupine.Ok {
			t.Errorf("%d operations are %s", len(history), result)
		}
	})
}

// flawed is a store that changes what it is asked, or what it answers.
type flawed struct {
	lock.Store
	owner string
	fence int64
}

func (f flawed) Acquire(ctx context.Context, name, owner, token string, ttl time.Duration) (lock.Grant, error) {
	if f.owner != "" {
		owner = f.owner
	}
	grant, err := f.Store.Acquire(ctx, name, owner, token, ttl)
	if f.fence != 0 {
		grant.Fence = f.fence
	}
	return grant, err
}

func TestTheCheckerCanFail(t *testing.T) {
	t.Parallel()
	for name, store := range map[string]flawed{"lets everyone in": {owner: "anyone"}, "repeats a fence": {fence: 1}} {
		n := localSite(t, "sql").node(t)
		store.Store = n.Store()
		if porcupine.CheckOperations(lockModel, play(t, n.with(lock.WithStore(store)))) {
			t.Errorf("a store that %s passes", name)
		}
	}
}
