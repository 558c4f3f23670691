package console

import (
	"context"
	"errors"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/lock"
	"github.com/pawl/pawl/redis"
)

const locksPath = "/console/locks"

type locksPage struct {
	Held         []lock.Info
	Cursor, Next string
	InRedis      bool
	// Down keeps the page, so that it fills again when Redis is back.
	Down bool
}

// ShowLocks adds the list of the locks that are held.
func (con *Console) ShowLocks(locks *lock.Locker, inRedis bool) {
	con.section(section{engineGroup, readers, "nav.locks", locksPath, "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2M8 9.5v1.5"})
	con.handle(readers, "GET "+locksPath, func(c *call) (err error) {
		page := locksPage{Cursor: c.query.Get("cursor"), InRedis: inRedis}
		page.Held, page.Next, err = locks.List(c.ctx, pawl.Page{Limit: pageSize, Cursor: page.Cursor})
		if page.Down = errors.Is(err, redis.ErrUnavailable); err != nil && !page.Down {
			return err
		}
		return c.show("locks", page)
	})
}

// WatchRedis has the overview warn while Redis does not answer.
func (con *Console) WatchRedis(client *redis.Client, keepsLocks bool) {
	con.watch(watcherFunc(func(ctx context.Context, _ survey) ([]warning, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		switch err := client.Ping(ctx); {
		case err == nil:
			return nil, nil
		case keepsLocks:
			return []warning{{Level: down, Kind: "redis_locks", Detail: err.Error(), Link: locksPath}}, nil
		default:
			return []warning{{Level: down, Kind: "redis", Detail: err.Error()}}, nil
		}
	}))
}
