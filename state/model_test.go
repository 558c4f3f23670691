package state_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/state"
)

// cluster starts three nodes on one database, with their records in one of the places that there are.
func cluster(t *testing.T, url, place string, def state.Definition, first string, ids []string, options ...state.Option) (nodes []node) {
	there := testdb.Open(t, url)
	if place == "table" || place == "elsewhere" {
		createTable(t, there, first, ids...)
		def = inTable(def, func(table *state.Table) { table.Cache = place == "table" })
	}
	if place == "elsewhere" {
		def.Table.Store, url = there, testdb.URL(t, testdb.Postgres)
	}
	for range 3 {
		nodes = append(nodes, newNode(t, url, def, options...))
	}
	return nodes
}

// eachSetting runs test on every database, with each cache and each place for records.
func eachSetting(t *testing.T, test func(t *testing.T, url, place string, options []state.Option)) {
	for _, s := range []struct{ place, redis string }{{"own", ""}, {"own", "redis"}, {"own", "redis_cluster"}, {"table", "redis"}, {"elsewhere", ""}} {
		t.Run(s.place+"+"+s.redis, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, url string) {
				var options []state.Option
				if s.redis != "" {
					options = append(options, state.WithCache(sharedCache(t, s.redis)))
				}
				test(t, url, s.place, options)
			})
		})
	}
}

func numbered(n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprint("id-", i))
	}
	return ids
}

// before is the payment machine's order, written out apart from the code under test.
var before = map[string][]string{"NEW": {""}, "PAID": {"", "NEW"}, "CLOSED": {"", "NEW"}, "SETTLED": {"", "NEW", "PAID"}}

// paymentStep takes the statuses that a record has had, by version. A report with no status is a read.
func paymentStep(had [4]string, report state.Report, got state.Result) (bool, [4]string) {
	version := int64(slices.Index(append(had[1:], ""), ""))
	now := had[version]
	stale := func(reached string) bool {
		return report.Status == reached || slices.Contains(before[reached], report.Status)
	}
	want := state.Result{Outcome: state.Conflict, Status: now, Version: version}
	switch {
	case report.Status == "":
		want.Outcome = ""
	case got.Cached:
		return got.Outcome == state.Stale && report.From == "" && report.Version == nil &&
			got.Version <= version && had[got.Version] == got.Status && stale(got.Status), had
	case report.From != "" && report.From != now, report.Version != nil && *report.Version != version:
	case stale(now):
		want.Outcome = state.Stale
	case slices.Contains(before[report.Status], now):
		want, had[version+1] = state.Result{Outcome: state.Applied, Status: report.Status, Version: version + 1}, report.Status
	}
	return brief(got) == brief(want), had
}

func randomReport(random *rand.Rand, id string) state.Report {
	statuses := []string{"NEW", "NEW", "NEW", "PAID", "PAID", "CLOSED", "SETTLED"}
	report := state.Report{ID: id, Status: statuses[random.IntN(len(statuses))]}
	switch random.IntN(8) {
	case 0:
		report.From = statuses[random.IntN(len(statuses))]
	case 1:
		report.Version = new(random.Int64N(3))
	case 2:
		report.Status = ""
	}
	return report
}

func TestReportsAreLinearizable(t *testing.T) {
	t.Parallel()
	eachSetting(t, func(t *testing.T, url, place string, options []state.Option) {
		const clients, each = 9, 2
		ids := numbered(15)
		nodes := cluster(t, url, place, payment, "NEW", ids, options...)
		var clock atomic.Int64
		var running sync.WaitGroup
		logs := make([][]porcupine.Operation, clients)
		for client := range clients {
			running.Go(func() {
				n, random := nodes[client%len(nodes)], rand.New(rand.NewPCG(1, uint64(client)))
				for i := range len(ids) * each {
					report, call := randomReport(random, ids[i/each]), clock.Add(1)
					result, err := n.reportOrRead(report)
					if err != nil {
						t.Error(err)
					}
					logs[client] = append(logs[client], porcupine.Operation{ClientId: client, Input: report, Call: call, Output: result, Return: clock.Add(1)})
				}
			})
		}
		running.Wait()
		model := porcupine.Model{
			Init: func() any {
				if place == "own" {
					return [4]string{}
				}
				return [4]string{1: "NEW"}
			},
			Step: func(had, report, result any) (bool, any) {
				return paymentStep(had.([4]string), report.(state.Report), result.(state.Result))
			},
		}
		for _, id := range ids {
			history := slices.DeleteFunc(slices.Concat(logs...), func(op porcupine.Operation) bool { return op.Input.(state.Report).ID != id })
			if !porcupine.CheckOperations(model, history) {
				t.Errorf("not linearizable: %s", asJSON(history))
			}
		}
	})
}

func (n node) reportOrRead(report state.Report) (state.Result, error) {
	if report.Status != "" {
		return n.Report(n.t.Context(), report)
	}
	record, err := n.Get(n.t.Context(), report.ID)
	if errors.Is(err, pawl.ErrNotFound) {
		err = nil
	}
	return state.Result{Status: record.Status, Version: record.Version}, err
}

func TestAnyShuffleEndsAtTheFurthestStatus(t *testing.T) {
	t.Parallel()
	eachSetting(t, func(t *testing.T, url, place string, options []state.Option) {
		ids, random := numbered(40), rand.New(rand.NewPCG(2, 2))
		nodes := cluster(t, url, place, shipment, "CREATED", ids, options...)
		var reports []state.Report
		for i, id := range ids {
			for _, status := range slices.Repeat(shipment.Statuses[:2+i%3], 3) {
				reports = append(reports, state.Report{ID: id, Status: status})
			}
		}
		random.Shuffle(len(reports), func(i, j int) { reports[i], reports[j] = reports[j], reports[i] })
		var next, applied atomic.Int64
		var running sync.WaitGroup
		for client := range 24 {
			running.Go(func() {
				for i := next.Add(1) - 1; i < int64(len(reports)); i = next.Add(1) - 1 {
					switch result, err := nodes[client%len(nodes)].Report(t.Context(), reports[i]); result.Outcome {
					case state.Applied:
						applied.Add(1)
					case state.Stale:
					default:
						t.Error(result, err)
					}
				}
			})
		}
		running.Wait()
		notified, counts := nodes[0].notified(), map[string]int64{"CREATED": 0}
		for i, id := range ids {
			changes := notified[id]
			last := changes[len(changes)-1]
			nodes[1].expect(id, shipment.Statuses[1+i%3], last.Version)
			for j, change := range changes[1:] {
				equal(t, fmt.Sprint(change.From, change.Version-1), fmt.Sprint(changes[j].Status, changes[j].Version))
			}
			applied.Add(-int64(len(changes)))
			counts[last.Status]++
		}
		equal(t, applied.Load(), 0)
		equal(t, fmt.Sprint(get(nodes[2].Counts(t.Context()))(t).ByStatus), fmt.Sprint(counts))
	})
}
