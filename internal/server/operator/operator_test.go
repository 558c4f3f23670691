package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/testdb"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openDesk(t *testing.T, database string, options ...db.Option) *Desk {
	log := slog.New(slog.DiscardHandler)
	engine, err := pawl.New(t.Context(), testdb.Open(t, database, options...), pawl.WithLogger(log))
	must(t, err)
	desk, err := Open(t.Context(), Options{Engine: engine, Log: log})
	must(t, err)
	t.Cleanup(desk.Close)
	return desk
}

func expectLog(t *testing.T, d *Desk, want ...string) {
	t.Helper()
	entries, err := d.Entries(t.Context(), Search{}, 100)
	must(t, err)
	var got []string
	for _, e := range slices.Backward(entries) {
		got = append(got, fmt.Sprint(e.By, ": ", e.Action, " ", e.Target, ", ", e.Status))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the log is %q, want %q", got, want)
	}
}

func TestTheLogHasWhatTookEffectAndIsBounded(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, database string) {
		d, ctx := openDesk(t, database), t.Context()
		file, ana := d.As(ConfigurationFile), d.As("ana")
		for range 2 { // as at two starts
			must(t, file.Configure(ctx, "mail", pawl.Settings{Concurrency: 2}))
			_, err := file.PutSchedule(ctx, pawl.Schedule{Name: "nightly", Cron: "@daily", Queue: "mail"})
			must(t, err)
		}
		must(t, ana.Configure(ctx, "mail", pawl.Settings{}))
		if err := ana.Retry(ctx, 7); !errors.Is(err, pawl.ErrNotFound) {
			t.Errorf("got %v", err)
		}
		if _, err := ana.Redrive(ctx, pawl.Filter{State: pawl.Done}, nil); err == nil {
			t.Error("done jobs were redriven")
		}
		expectLog(t, d, "the configuration file: configure queue mail, finished", "the configuration file: set schedule nightly, finished",
			"ana: configure queue mail, finished")

		d.kept = 2
		must(t, ana.Pause(ctx, "mail"))
		expectLog(t, d, "ana: configure queue mail, finished", "ana: pause queue mail, finished")
	})
}

func TestABulkActionOutlivesItsRequestAndSaysHowItEnded(t *testing.T) {
	t.Parallel()
	var shift atomic.Int64
	d := openDesk(t, testdb.URL(t, testdb.SQLite), db.WithClock(func() time.Time { return time.Now().Add(time.Duration(shift.Load())) }))
	const jobs = 2500
	_, err := d.Engine.Enqueue(t.Context(), slices.Repeat([]pawl.Request{{Queue: "mail"}}, jobs)...)
	must(t, err)
	request, hangUp := context.WithCancel(t.Context())
	id, err := d.As("ana").Start(request, Bulk{
		Action: CancelJobs, Filter: pawl.Filter{Queue: "mail", State: pawl.Ready, AsOf: d.Engine.Store().Now().Add(time.Second)}, Expected: jobs,
	})
	must(t, err)
	hangUp()
	d.background.Wait()
	if e, err := d.Entry(t.Context(), id); err != nil || e.Status != Finished || e.Jobs != jobs || e.Filter.State != pawl.Ready {
		t.Errorf("got %+v, %v", e, err)
	}

	// Progress is stored as it goes, and an action that is cut short says so.
	cut, stop := context.WithCancel(t.Context())
	defer stop()
	n, err := d.As("ana").Redrive(cut, pawl.Filter{State: pawl.Cancelled}, func(total int) {
		if e, err := d.Entry(t.Context(), id+1); err != nil || e.Status != Running || e.Jobs != int64(total) {
			t.Errorf("after %d jobs: %+v, %v", total, e, err)
		}
		stop()
	})
	if e, _ := d.Entry(t.Context(), id+1); err == nil || n == 0 || n == jobs || e.Status != Stopped || e.Jobs != int64(n) {
		t.Errorf("got %d, %v and %+v", n, err, e)
	}

	// One whose node died is not running for ever.
	id, err = d.As("ana").begin(t.Context(), &Bulk{Action: RetryJobs})
	must(t, err)
	shift.Store(int64(silence + time.Second))
	if e, err := d.Entry(t.Context(), id); err != nil || e.Status != Stopped {
		t.Errorf("got %+v, %v", e, err)
	}
}
