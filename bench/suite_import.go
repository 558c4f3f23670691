package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/sim"
)

const (
	// importSize is for the default --time.
	importSize = 1000
	// flatWithin is how far the live heap may rise from the import's first third to its last.
	flatWithin = 4 << 20
)

func init() {
	register(suite{name: "import", setUp: 5 * time.Minute, scenarios: []scenario{{"memory", []contender{{name: "pawl", run: importArticles}}}}})
}

// importArticles brings an account's illustrated articles from the simulator to the built-in
// site, and fails unless the live heap stays flat. The simulator's own counters are in that heap.
func importArticles(ctx context.Context, t trial) (outcome, error) {
	n := int(importSize * t.span / defaultSpan)
	platform := sim.NewWeChat()
	platform.Set(func(s *sim.WeChatSettings) { s.SmallImages = true })
	account := platform.AddAccount("Bench")
	for i := range n {
		account.Publish(sim.WeChatStory(i))
	}
	via, stop, err := sim.Serve(platform)
	if err != nil {
		return outcome{}, err
	}
	defer stop()
	store, err := dburl.Open(ctx, t.url)
	if err != nil {
		return outcome{}, err
	}
	defer store.Close()
	log := slog.New(slog.DiscardHandler)
	engine, err := pawl.New(ctx, store, pawl.WithLogger(log))
	if err != nil {
		return outcome{}, err
	}
	service, err := article.Open(ctx, article.Config{
		Via: via, PageRate: pawl.Rate{Limit: 1000, Per: time.Second},
		Accounts: map[string]article.AccountConfig{"bench": {AppID: account.AppID, Secret: account.Secret, DailyQuota: n}},
	}, article.Options{Engine: engine, Log: log})
	if err != nil {
		return outcome{}, err
	}
	defer service.Close()
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { _ = engine.Run(ctx) })

	before, began := liveHeap(), time.Now()
	since := began.AddDate(0, 0, -2).Format(time.DateOnly)
	if _, err := service.SetUp(ctx, article.Setup{Account: "bench", Site: article.Default, Channel: "news", Since: since}); err != nil {
		return outcome{}, err
	}
	heap, err := watchImport(ctx, service, n)
	if err != nil {
		return outcome{}, err
	}
	if early, late := heap.least[0], heap.least[2]; early > 0 && late-early > flatWithin {
		return outcome{}, fmt.Errorf("the live heap grew from %.1f MiB to %.1f MiB", early/(1<<20), late/(1<<20))
	}
	mebibytes := func(unit string, bytes float64) figure { return figure{unit, max(0, bytes-before) / (1 << 20), true} }
	return outcome{n, []figure{
		mebibytes("MiB in the first third", heap.least[0]), mebibytes("MiB in the last third", heap.least[2]), mebibytes("MiB at the peak", heap.peak),
		{unit: "articles/s", value: float64(n) / time.Since(began).Seconds()},
	}}, t.expectRows(ctx, "pawl_site_pages", n)
}

// heapTrace has the least live heap in each third of an import, which leaves out the articles in flight, and the most of all.
type heapTrace struct {
	least [3]float64
	peak  float64
}

func watchImport(ctx context.Context, service *article.Service, n int) (trace heapTrace, _ error) {
	for tick := time.Tick(100 * time.Millisecond); ; <-tick {
		counts, err := service.Counts(ctx, article.Filter{})
		if err = cmp.Or(err, expect("failed articles", int(counts.Failed+counts.Retrying), 0)); err != nil {
			return trace, err
		}
		heap, third := liveHeap(), min(2, int(counts.Success)*3/n)
		if trace.peak = max(trace.peak, heap); counts.Success > 0 && (trace.least[third] == 0 || heap < trace.least[third]) {
			trace.least[third] = heap
		}
		if counts.Success >= int64(n) {
			return trace, nil
		}
	}
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
