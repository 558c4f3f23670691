package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/state"
)

func init() {
	register(func() part { return &parcels{furthest: map[string]string{}, applied: map[string]int{}} })
}

// parcels has carriers report each parcel's statuses shuffled, doubled and at
// once. Now and then one says that a delivered parcel was returned: a conflict.
type parcels struct {
	mu sync.Mutex
	// furthest has the parcels whose reports were all answered, and applied how many were applied.
	furthest map[string]string
	applied  map[string]int
	repeats  int
}

var parcelRoute = []string{"CREATED", "PACKED", "SENT", "DELIVERED"}

func (*parcels) prepare(s *stage) error {
	s.configure("states", "parcel: {edges: {CREATED: [PACKED], PACKED: [SENT], SENT: [DELIVERED, RETURNED]}}")
	return nil
}

func (p *parcels) play(s *stage) {
	s.send(250*time.Millisecond, func(n int) error {
		id, reached := fmt.Sprint("parcel-", n), parcelRoute[:min(2+n%5, len(parcelRoute))]
		reports := slices.Repeat(reached, 2)
		rand.Shuffle(len(reports), func(i, j int) { reports[i], reports[j] = reports[j], reports[i] })
		var carriers errgroup.Group
		for _, status := range reports {
			lag := about(20 * time.Millisecond)
			carriers.Go(func() error {
				pause(s.sending, lag)
				return p.report(s, id, status)
			})
		}
		if err := carriers.Wait(); err != nil {
			return err
		}
		p.mu.Lock()
		p.furthest[id], p.repeats = reached[len(reached)-1], p.repeats+len(reports)-1
		p.mu.Unlock()
		if n%15 == 4 {
			return p.report(s, id, "RETURNED")
		}
		return nil
	})
}

func (p *parcels) report(s *stage, id, status string) error {
	report := api.StatusReport{Status: status, Data: fmt.Appendf(nil, `{"depot":%q}`, anyOf("Hangzhou", "深圳", "Rotterdam"))}
	var result state.Result
	err := s.call(http.MethodPost, client.Path("states", "parcel", id), report, &result)
	if client.Status(err) == http.StatusConflict {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if result.Outcome == state.Applied {
		p.applied[id]++
	}
	return err
}

func (p *parcels) count(ctx context.Context, s *stage) ([]line, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	type row struct {
		name             query.Raw
		status           string
		version, changes int
	}
	rows, err := query.Select(ctx, s.store, func(r *row) []any { return []any{&r.name, &r.status, &r.version, &r.changes} },
		"SELECT name, status, version, (SELECT COUNT(*) FROM pawl_state_history h WHERE h.name = r.name) FROM pawl_state_records r")
	stored := map[string]row{}
	for _, r := range rows {
		stored[strings.TrimPrefix(string(r.name), "parcel\x00")] = r
	}
	l := line{name: "parcels, by status", sent: len(p.furthest), repeats: p.repeats}
	for id, furthest := range p.furthest {
		r := stored[id]
		if r.changes != r.version || p.applied[id] > r.changes {
			l.doubled++
			l.fault("%s had %d reports applied, and has %d changes at version %d", id, p.applied[id], r.changes, r.version)
		}
		// A visitor may have moved it further.
		if slices.Index(parcelRoute, r.status) >= slices.Index(parcelRoute, furthest) || r.status == "RETURNED" && furthest != "DELIVERED" {
			l.effective++
		} else {
			l.lost++
			l.fault("%s was reported as %s, and is %q", id, furthest, r.status)
		}
	}
	return []line{l}, err
}
