package db_test

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/db/mysql"
	"github.com/pawl/pawl/db/postgres"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
	"github.com/pawl/pawl/internal/testdb"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func withCounters(t *testing.T, url string) *db.Store {
	store := testdb.Open(t, url)
	for _, statement := range []string{"CREATE TABLE counters (id BIGINT PRIMARY KEY, n BIGINT)", "INSERT INTO counters VALUES (1, 0), (2, 0)"} {
		_, err := store.ExecContext(t.Context(), statement)
		check(t, err)
	}
	return store
}

func bump(ctx context.Context, tx *db.Tx, id int) error {
	_, err := query.Exec(ctx, tx, "UPDATE counters SET n = n + 1 WHERE id = ?", id)
	return err
}

func expectSum(t *testing.T, store *db.Store, want int) {
	t.Helper()
	if sum, err := query.Value[int](t.Context(), store, "SELECT SUM(n) FROM counters"); sum != want || err != nil {
		t.Errorf("the sum is %d (%v), want %d", sum, err, want)
	}
}

func TestOnlyASuccessCommitsAndCallsBack(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		store, calls := withCounters(t, url), 0
		refusal := errors.New("no")
		for _, end := range []func(cancel func()) error{
			func(func()) error { return refusal },
			func(func()) error { panic(refusal) },
			func(cancel func()) error { cancel(); return nil },
			func(func()) error { return nil },
		} {
			func() {
				defer func() { _ = recover() }()
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				_ = store.Tx(ctx, func(tx *db.Tx) error {
					tx.AfterCommit(func() { calls++ })
					return errors.Join(bump(ctx, tx, 1), end(cancel))
				})
			}()
		}
		if expectSum(t, store, 1); calls != 1 {
			t.Errorf("called back %d times", calls)
		}
	})
}

func TestADeadlockIsRetried(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, url string) {
		store := withCounters(t, url)
		var tries atomic.Int64
		var halfWay, wg sync.WaitGroup
		halfWay.Add(2)
		for _, first := range []int{1, 2} {
			meet := sync.OnceFunc(func() { halfWay.Done(); halfWay.Wait() })
			wg.Go(func() {
				if err := store.Tx(t.Context(), func(tx *db.Tx) error {
					tries.Add(1)
					if err := bump(t.Context(), tx, first); err != nil {
						return err
					}
					meet()
					return bump(t.Context(), tx, 3-first)
				}); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		if expectSum(t, store, 4); tries.Load() < 3 {
			t.Errorf("%d tries show no deadlock", tries.Load())
		}
	})
}

func TestAMariaDBSnapshotConflictIsRetried(t *testing.T) {
	store := withCounters(t, testdb.URL(t, testdb.MariaDB))
	tries := 0
	check(t, store.Tx(t.Context(), func(tx *db.Tx) error {
		if tries++; tries == 1 {
			_, err := tx.ExecContext(t.Context(), "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1020")
			return err
		}
		return bump(t.Context(), tx, 1)
	}))
	expectSum(t, store, 1)
}

func withOption(t *testing.T, address, name, value string) string {
	parsed, err := url.Parse(address)
	check(t, err)
	options := parsed.Query()
	options.Set(name, value)
	parsed.RawQuery = options.Encode()
	return parsed.String()
}

func TestTheClockIsTheServers(t *testing.T) {
	testdb.On(t, []string{testdb.MySQL, testdb.MariaDB}, func(t *testing.T, url string) {
		store := testdb.Open(t, withOption(t, url, "timestamp", "1000000000"))
		if ahead := store.Now().Sub(time.Unix(1e9, 0)); ahead < 0 || ahead > time.Minute {
			t.Errorf("the store says %v", store.Now())
		}
	})
}

func TestCommitsAreDurableWhateverTheDefault(t *testing.T) {
	for address, c := range map[string]struct{ ask, want string }{
		testdb.URL(t, testdb.SQLite): {"PRAGMA synchronous", "2"},
		withOption(t, testdb.URL(t, testdb.Postgres), "synchronous_commit", "off"): {"SHOW synchronous_commit", "on"},
	} {
		check(t, testdb.Open(t, address).Tx(t.Context(), func(tx *db.Tx) error {
			got, err := query.Value[string](t.Context(), tx, c.ask)
			if got != c.want {
				t.Errorf("%s gives %s", c.ask, got)
			}
			return err
		}))
	}
}

func TestAWrappedPoolWorksAndStaysOpen(t *testing.T) {
	testdb.On(t, []string{testdb.PgBouncer, testdb.MySQL, testdb.MariaDB}, func(t *testing.T, address string) {
		driver, source, wrap := "pgx", address, postgres.Wrap
		if u, _ := url.Parse(address); u.Scheme == "mysql" {
			driver, source, wrap = "mysql", u.User.String()+"@tcp("+u.Host+")"+u.Path+"?auto_increment_increment=3", mysql.Wrap
		}
		pool, err := sql.Open(driver, source)
		check(t, err)
		defer pool.Close()
		pool.SetMaxOpenConns(3)
		if _, err := wrap(t.Context(), pool); err == nil || !strings.Contains(err.Error(), "Pawl needs 4") {
			t.Errorf("got %v for a small pool", err)
		}
		pool.SetMaxOpenConns(4)
		store, err := wrap(t.Context(), pool)
		check(t, err)
		client, err := pawl.New(t.Context(), store)
		check(t, err)
		q := pawl.NewQueue[int](client, "q", pawl.Retry(0))
		q.Handle(func(_ context.Context, job *pawl.Job[int]) error {
			if job.Attempt == 1 {
				return errors.New("again")
			}
			return job.SetResult(job.Payload)
		})
		receipts, err := client.Enqueue(t.Context(), q.Request(1, pawl.Key("\xff")), q.Request(2, pawl.Group("g")), q.Request(3, pawl.Group("g")))
		check(t, err)
		_, err = client.Drain(t.Context())
		check(t, err)
		if job, err := client.Job(t.Context(), receipts[2].ID); err != nil || string(job.Result) != "3" {
			t.Errorf("got %+v, %v", job, err)
		}
		check(t, errors.Join(store.Close(), pool.Ping()))
	})
}

func TestThePrintedScriptServesADatabaseThatOthersAdminister(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		store := testdb.Open(t, url, db.NoMigrate())
		if _, err := pawl.New(t.Context(), store); err == nil || !strings.Contains(err.Error(), "pawl migrate") {
			t.Fatalf("got %v for an empty database", err)
		}
		for statement := range strings.SplitSeq(strings.TrimSpace(schema.All()[0].Script(store.Backend().Kind, 0)), ";\n") {
			_, err := store.ExecContext(t.Context(), statement)
			check(t, err)
		}
		_, err := pawl.New(t.Context(), store)
		check(t, err)

		// A migration that was cut short is run again.
		_, err = store.ExecContext(t.Context(), "DELETE FROM pawl_schema")
		check(t, err)
		_, err = pawl.New(t.Context(), testdb.Open(t, url))
		check(t, err)
	})
}

func TestABadURLDoesNotShowItsPassword(t *testing.T) {
	for _, address := range []string{
		"postgres://app:s3cret%zz@127.0.0.1/x", "mysql://app:s3cret%zz@127.0.0.1/x", "mysql://app:s3cret@127.0.0.1",
		"app:s3cret@tcp(127.0.0.1)/x", "mysql://app:s3cret@127.0.0.1/x?timeout=soon",
	} {
		if _, err := dburl.Open(t.Context(), address); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
