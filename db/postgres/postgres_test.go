package postgres_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
)

func TestAnEnqueueIsAnnouncedAfterItsCommit(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	store := testdb.Open(t, testdb.URL(t, testdb.Postgres))
	client, err := pawl.New(ctx, store)
	if err != nil {
		t.Fatal(err)
	}
	heard := make(chan struct{})
	go func() {
		defer close(heard)
		listening, stop := context.WithCancel(ctx)
		defer stop()
		_ = store.Backend().Hints.Listen(listening, func(text string) {
			if strings.HasSuffix(text, " announced") {
				stop()
			}
		})
	}()
	for { // the first ones may come before the listener is ready
		err := store.Tx(ctx, func(tx *db.Tx) error {
			_, err := client.EnqueueTx(ctx, tx, pawl.Request{Queue: "announced"})
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		select {
		case <-heard:
			if ctx.Err() != nil {
				t.Fatal("no hint came")
			}
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func TestNobodyListensThroughAPooler(t *testing.T) {
	if testdb.Open(t, testdb.URL(t, testdb.PgBouncer)).Backend().Hints != nil {
		t.Error("the store would LISTEN through PgBouncer")
	}
}

func TestTheLiveTableIsVacuumedEagerly(t *testing.T) {
	store := testdb.Open(t, testdb.URL(t, testdb.Postgres))
	if _, err := pawl.New(t.Context(), store); err != nil {
		t.Fatal(err)
	}
	options, err := query.Value[string](t.Context(), store, "SELECT reloptions::text FROM pg_class WHERE oid = 'pawl_jobs'::regclass")
	if !strings.Contains(options, "autovacuum_vacuum_cost_delay=0") {
		t.Errorf("got %q, %v", options, err)
	}
}
