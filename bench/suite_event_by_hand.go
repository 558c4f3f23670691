package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl/internal/dburl"
)

// eventVariable turns this program into a hand-written server of events, and gives its [handServer] as JSON.
const eventVariable = "BENCH_EVENT_SERVER"

// handServer is net/http and encoding/json, in a process of its own. It checks no key, keeps no
// counts, and drops no repeats. With a RedisKey it is the Redis-list design, and otherwise it inserts.
type handServer struct {
	Database, URL, Table, RedisKey string
	Settings                       listSettings
}

type listSettings struct {
	bulkSettings
	// Every is the drain's timer. Each time it fires, the drain goes on until the list is empty.
	Every time.Duration
}

func (l eventLoad) onInserts(ctx context.Context, t trial) (outcome, error) {
	type pool struct{ Connections int }
	pools := []pool{{4}, {8}, {16}, {32}, {64}}
	if t.kind == sqlite {
		pools = []pool{{1}, {4}}
	}
	return bestOf(ctx, t, l.table, pools, func(p pool) (outcome, error) {
		return l.onHandServer(ctx, t, "", listSettings{bulkSettings: bulkSettings{Connections: p.Connections}})
	})
}

// onRedisList tries each way to insert in bulk with a timer so short that the drain hardly rests, and the first also with the usual second.
func (l eventLoad) onRedisList(ctx context.Context, t trial) (outcome, error) {
	ways, err := t.bulkSettings(ctx)
	if err != nil {
		return outcome{}, err
	}
	settings := []listSettings{{ways[0], time.Second}}
	for _, way := range ways {
		settings = append(settings, listSettings{way, 10 * time.Millisecond})
	}
	return bestOf(ctx, t, l.table, settings, func(s listSettings) (result outcome, err error) {
		err = withRedisPrefix(ctx, true, func(prefix string) error {
			result, err = l.onHandServer(ctx, t, prefix, s)
			return err
		})
		return result, err
	})
}

func (l eventLoad) onHandServer(ctx context.Context, t trial, redisKey string, settings listSettings) (outcome, error) {
	plan, err := json.Marshal(handServer{t.kind, t.url, l.table.name, redisKey, settings})
	if err != nil {
		return outcome{}, err
	}
	s, err := startSelf(ctx, eventVariable+"="+string(plan), "PAWL_TEST_REDIS="+eventRedis)
	if err != nil {
		return outcome{}, err
	}
	return l.overHTTP(ctx, t, s)
}

func serveEvents(ctx context.Context, plan string) error {
	var h handServer
	if err := json.Unmarshal([]byte(plan), &h); err != nil {
		return err
	}
	store, err := dburl.Open(ctx, h.URL)
	if err != nil {
		return err
	}
	pool, table, open := store.DB(), ownEventTable, h.openInserts
	pool.SetMaxOpenConns(h.Settings.Connections + 1) // the store may keep one for its clock
	pool.SetMaxIdleConns(h.Settings.Connections + 1)
	if h.Table == userEventTable.name {
		table = userEventTable
	}
	if h.RedisKey != "" {
		open = h.openList
	}
	take, err := open(ctx, pool, table)
	if err != nil {
		return err
	}
	http.HandleFunc("POST /v1/events", func(w http.ResponseWriter, r *http.Request) {
		accepted, err := take(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintf(w, `{"accepted":%d}`, accepted)
	})
	return announceAndServe()
}

// intake stores a request's events, and returns their number.
type intake func(*http.Request) (int, error)

func (e tracked) check() error {
	if e.Topic == "" || len(e.Params) == 0 {
		return errors.New("an event needs a topic and parameters")
	}
	return nil
}

func (h handServer) openInserts(ctx context.Context, pool *sql.DB, table *eventTable) (intake, error) {
	insert, err := pool.PrepareContext(ctx, table.insertText(h.Database, 1))
	return func(r *http.Request) (int, error) {
		var e tracked
		if err := errors.Join(json.NewDecoder(r.Body).Decode(&e), e.check()); err != nil {
			return 0, err
		}
		row, err := table.appendRow(nil, e)
		if err == nil {
			_, err = insert.Exec(row...) // a context that can end would cost a goroutine's wake-up
		}
		return 1, err
	}, err
}

// openList stores a request with one RPUSH, and so at most one sync. The drain pops
// before it inserts, which is the quickest way, and loses the batch if that fails.
func (h handServer) openList(ctx context.Context, pool *sql.DB, table *eventTable) (intake, error) {
	client, err := dialRedis()
	if err != nil {
		return nil, err
	}
	insert, err := table.bulkInserter(ctx, h.Database, pool, h.Settings.bulkSettings)
	if err != nil {
		return nil, err
	}
	drain := func() (more bool, err error) {
		popped, err := client.LPopCount(ctx, h.RedisKey, h.Settings.Rows).Result()
		if errors.Is(err, goredis.Nil) {
			return false, nil
		}
		cells := make([]any, 0, len(popped)*len(table.columns))
		for i := 0; i < len(popped) && err == nil; i++ {
			var e tracked
			if err = json.Unmarshal([]byte(popped[i]), &e); err == nil {
				cells, err = table.appendRow(cells, e)
			}
		}
		if err != nil {
			return false, err
		}
		return true, insert(ctx, cells)
	}
	for range h.Settings.Connections {
		go func() {
			for range time.Tick(h.Settings.Every) {
				for more, err := true, error(nil); more; {
					if more, err = drain(); err != nil {
						log.Fatal(err)
					}
				}
			}
		}()
	}
	return func(r *http.Request) (int, error) {
		var events []tracked
		if err := json.NewDecoder(r.Body).Decode(&events); err != nil {
			return 0, err
		}
		values := make([]any, len(events))
		for i, e := range events {
			value, err := json.Marshal(e)
			if err := errors.Join(err, e.check()); err != nil {
				return 0, err
			}
			values[i] = value
		}
		return len(events), client.RPush(ctx, h.RedisKey, values...).Err()
	}, nil
}
