package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl/internal/dburl"
)

// byHand is the usual way to keep a status: a local cache, a lock in Redis, a
// read and a versioned update. Its statements are prepared.
type byHand struct {
	cache        sync.Map // of an id's status, with no bound to pay for
	redis        *goredis.Client
	prefix       string
	pool         *sql.DB
	read, update *sql.Stmt
	record       *sql.Stmt // nil unless it keeps a history
}

var unlock = goredis.NewScript(`if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end return 0`)

func (h *byHand) report(ctx context.Context, id string, status int) (applied bool, err error) {
	if cached, found := h.cache.Load(id); found && cached.(int) >= status {
		return false, nil
	}
	key, token := h.prefix+id, rand.Text()
	if locked, err := h.redis.SetNX(ctx, key, token, 10*time.Second).Result(); !locked {
		return false, err // and the update is dropped
	}
	defer func() { err = errors.Join(err, unlock.Run(ctx, h.redis, []string{key}, token).Err()) }()
	var stored, version int
	if err := h.read.QueryRowContext(ctx, id).Scan(&stored, &version); err != nil {
		return false, err
	}
	if stored < status {
		if moved, err := h.move(ctx, id, status, version); !moved {
			return false, err
		}
	}
	h.cache.Store(id, max(stored, status))
	return stored < status, nil
}

// move needs no transaction unless it keeps a history.
func (h *byHand) move(ctx context.Context, id string, status, version int) (bool, error) {
	if h.record == nil {
		return changesRow(h.update.ExecContext(ctx, status, id, version))
	}
	tx, err := h.pool.BeginTx(ctx, nil)
	if err != nil {
		return false, err
	}
	defer tx.Rollback()
	if moved, err := changesRow(tx.StmtContext(ctx, h.update).ExecContext(ctx, status, id, version)); !moved {
		return false, err
	}
	if _, err = tx.StmtContext(ctx, h.record).ExecContext(ctx, id, version+1, status); err == nil {
		err = tx.Commit()
	}
	return err == nil, err
}

func changesRow(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n == 1, err
}

// byHand runs at several pool sizes, and gives the best.
func (l stateLoad) byHand(address string, withHistory bool) func(context.Context, trial) (outcome, error) {
	return func(ctx context.Context, t trial) (best outcome, err error) {
		for _, connections := range []int{8, 16, 32, manyCallers} {
			result, err := l.byHandWithPool(ctx, t, address, connections, withHistory)
			if err != nil {
				return outcome{}, fmt.Errorf("with %d connections: %w", connections, err)
			}
			if best.figures == nil || result.figures[0].value > best.figures[0].value {
				best = result
			}
		}
		return best, nil
	}
}

func (l stateLoad) byHandWithPool(ctx context.Context, t trial, address string, connections int, withHistory bool) (outcome, error) {
	if err := t.createTransactions(ctx); err != nil {
		return outcome{}, err
	}
	_, err := t.observer.ExecContext(ctx, "CREATE TABLE history (id VARCHAR(40), version INT, status INT, PRIMARY KEY (id, version))")
	if err != nil {
		return outcome{}, err
	}
	options, err := goredis.ParseURL(address)
	if err != nil {
		return outcome{}, errors.New("the Redis URL is not valid")
	}
	options.PoolSize = manyCallers
	h := &byHand{redis: goredis.NewClient(options), prefix: "pawl-bench:" + rand.Text() + ":"}
	defer h.redis.Close()
	store, err := dburl.Open(ctx, t.url)
	if err != nil {
		return outcome{}, err
	}
	defer store.Close()
	pool := store.DB()
	if t.kind == postgres {
		connections++ // the store keeps one for itself
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	prepare := func(statement string) *sql.Stmt {
		for i := 1; t.kind == postgres && strings.Contains(statement, "?"); i++ {
			statement = strings.Replace(statement, "?", fmt.Sprint("$", i), 1)
		}
		prepared, failed := pool.PrepareContext(ctx, statement)
		err = errors.Join(err, failed)
		return prepared
	}
	h.read = prepare("SELECT status, version FROM transactions WHERE id = ?")
	h.update = prepare("UPDATE transactions SET status = ?, version = version + 1 WHERE id = ? AND version = ?")
	if h.pool = pool; withHistory {
		h.record = prepare("INSERT INTO history VALUES (?, ?, ?)")
	}
	if err != nil {
		return outcome{}, err
	}
	result, err := l.measure(ctx, t, "transactions", h.report)
	_, dropped := t.observer.ExecContext(ctx, "DROP TABLE transactions, history")
	return result, errors.Join(err, dropped)
}
