package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/site/media"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/usertable"
)

type tableSite struct {
	place
	script
	config Table
	kind   backend.Kind
	shared bool // the tables are in Pawl's own database

	opening sync.Mutex
	store   *db.Store
}

// presence is what Pawl knows of an article's rows.
type presence string

const (
	absent    presence = ""
	present   presence = "present"
	withdrawn presence = "withdrawn"
	// unsure means that a commit of the publish statements was sent to another database, and never answered.
	unsure presence = "unsure"
)

type tableState struct {
	Rows    presence `json:"rows"`
	Channel string   `json:"channel"`
}

func newTable(at place, config Table) (_ Publisher, err error) {
	t := &tableSite{place: at, config: config, shared: isOwn(config.Database, at.options.Database)}
	if t.shared {
		t.store, t.kind = at.options.Store, at.options.Store.Backend().Kind
	} else {
		t.kind, _, _ = dburl.Parse(config.Database)
		at.closers = append(at.closers, t.close)
	}
	if config.Rebuild != "" && at.rebuilds == nil {
		at.rebuilds = pawl.NewQueue[rebuildJob](at.options.Client, rebuildQueue)
		at.rebuilds.Handle(at.rebuild)
	}
	t.script, err = config.parse(t.kind)
	return t, err
}

// isOwn must know a SQLite file by any name, since a second store on it would wait for the first one's writer.
func isOwn(database, own string) bool {
	if database == "" || database == own {
		return true
	}
	_, path, _ := dburl.Parse(database)
	_, ownPath, _ := dburl.Parse(own)
	file, err := os.Stat(path)
	ownFile, ownErr := os.Stat(ownPath)
	return err == nil && ownErr == nil && os.SameFile(file, ownFile)
}

// database connects at first use, so that a CMS that is down does not keep Pawl from starting.
func (t *tableSite) database(ctx context.Context) (*db.Store, error) {
	t.opening.Lock()
	defer t.opening.Unlock()
	if t.store == nil {
		store, err := dburl.Open(ctx, t.config.Database, db.NoMigrate())
		if err != nil {
			return nil, &Error{Err: fmt.Errorf("open the site's database: %w", err), Down: backend.Passing(err)}
		}
		t.store = store
	}
	return t.store, nil
}

func (t *tableSite) close() {
	t.opening.Lock()
	defer t.opening.Unlock()
	if t.store != nil {
		_ = t.store.Close()
	}
}

// change is one transaction on the CMS's tables, and what Pawl records of it.
type change struct {
	post   Post
	shown  []media.File
	before tableState
	after  tableState
	// write reports whether it did what must not be done twice.
	write func(ctx context.Context, tx *db.Tx) (inserted bool, err error)
}

func (t *tableSite) apply(ctx context.Context, c *change, attempt Attempt) error {
	record := func(ctx context.Context, tx *db.Tx) (State, error) {
		channels := slices.Compact([]string{cmp.Or(c.before.Channel, c.after.Channel), c.after.Channel})
		if err := t.askRebuild(ctx, tx, channels...); err != nil {
			return nil, err
		}
		return states{Table: c.after}.encode(), t.show(ctx, tx, c.post, c.shown)
	}
	if t.shared {
		return attempt.Checkpoint(ctx, func(ctx context.Context, tx *db.Tx) (State, error) {
			if _, err := c.write(ctx, tx); err != nil {
				return nil, err
			}
			return record(ctx, tx)
		})
	}
	store, err := t.database(ctx)
	if err != nil {
		return err
	}
	marked := false
	err = store.Tx(ctx, func(tx *db.Tx) error {
		inserted, err := c.write(ctx, tx)
		if err != nil {
			return err
		}
		// The last step before the commit, so that a lost job commits nothing, and the doubt is as short as it can be.
		pending := c.before
		if inserted {
			pending, marked = tableState{unsure, c.after.Channel}, true
		}
		return attempt.save(ctx, states{Table: pending})
	})
	switch {
	case err == nil:
		return attempt.Checkpoint(ctx, record)
	case marked && !errors.Is(err, db.ErrUnknown):
		err = errors.Join(err, attempt.save(ctx, states{Table: c.before}))
	}
	if errors.Is(err, db.ErrUnavailable) {
		return down("write to the site's database: %w", err)
	}
	return err
}

func run(ctx context.Context, tx *db.Tx, statements []statement, values usertable.Values) error {
	for _, one := range statements {
		if err := one.Exec(ctx, tx, values); err != nil {
			return fmt.Errorf("the statement table.%s failed: %w", one.field, err)
		}
	}
	return nil
}

// look asks the CMS whether it has the article, if it can be asked, and otherwise goes by the state.
func (t *tableSite) look(ctx context.Context, tx *db.Tx, post Post, state tableState) (presence, error) {
	if len(t.exists) == 0 {
		return state.Rows, nil
	}
	rows := absent
	err := t.exists[0].Query(ctx, tx, t.keyValues(post, cmp.Or(state.Channel, post.Channel)), func(columns []string, scan func(...any) error) error {
		// A count or an EXISTS gives a row even when it means no.
		var first *string
		if len(columns) != 1 || scan(&first) != nil || first != nil && *first != "0" && *first != "false" {
			rows = present
		}
		return nil
	})
	if err != nil {
		return absent, fmt.Errorf("the query table.exists failed: %w", err)
	}
	return rows, nil
}

func (t *tableSite) Publish(ctx context.Context, post Post, attempt Attempt) (Result, error) {
	stored, err := attempt.states()
	if err := cmp.Or(err, post.check()); err != nil {
		return Result{}, err
	}
	values, err := t.postValues(post)
	if err != nil {
		return Result{}, err
	}
	var warnings []string
	c := &change{post: post, shown: post.files(), before: stored.Table}
	c.write = func(ctx context.Context, tx *db.Tx) (bool, error) {
		warnings, c.after = t.servedWarnings(post), tableState{present, post.Channel}
		switch rows, err := t.look(ctx, tx, post, c.before); {
		case err != nil:
			return false, err
		case rows == absent && c.before.Rows == present && !attempt.Force:
			return false, errLeft{"the article was removed in the CMS, and is left so: sync it with force to bring it back"}
		case rows == present && len(t.update) > 0:
			return false, run(ctx, tx, t.update, values)
		case rows == absent, t.upserts(), rows != present && attempt.Force:
			return true, run(ctx, tx, t.publish, values)
		case rows == unsure:
			return false, permanent("the site's database never answered a commit, so it may or may not have this article: " +
				"add table.exists and retry, or look, and sync it with force only if it is missing")
		case rows == withdrawn:
			return false, permanent("the article is back after a withdrawal, which may have left its row: " +
				"add table.exists and retry, or look, and sync it with force only if it is missing")
		case c.before.Rows == withdrawn:
			return false, permanent("the article is back after a withdrawal, and the CMS still has its row: add table.update and retry")
		case c.before.Rows == present:
			return false, errLeft{"the CMS has the article already, and an edit needs table.update"}
		}
		return false, nil // the rows are there, by a commit that was never answered
	}
	err = t.apply(ctx, c, attempt)
	if left, ok := errors.AsType[errLeft](err); ok {
		return Result{State: attempt.State, Warnings: []string{left.why}}, nil
	}
	return Result{State: states{Table: c.after}.encode(), Warnings: warnings}, err
}

// errLeft ends a transaction that had nothing to write.
type errLeft struct{ why string }

func (e errLeft) Error() string { return e.why }

func (t *tableSite) Withdraw(ctx context.Context, post Post, attempt Attempt) (Result, error) {
	stored, err := attempt.states()
	if err != nil || stored.Table.Rows == absent || stored.Table.Rows == withdrawn {
		return Result{State: attempt.State}, err
	}
	if len(t.withdraw) == 0 {
		return Result{}, permanent("the article is gone from WeChat, and is still in the CMS: add table.withdraw and retry")
	}
	c := &change{post: post, before: stored.Table, after: tableState{withdrawn, stored.Table.Channel}}
	c.write = func(ctx context.Context, tx *db.Tx) (bool, error) {
		return false, run(ctx, tx, t.withdraw, t.keyValues(post, c.before.Channel))
	}
	return Result{State: states{Table: c.after}.encode()}, t.apply(ctx, c, attempt)
}

func (t *tableSite) Check(ctx context.Context, channel string) error {
	store, err := t.database(ctx)
	if err := cmp.Or(checkChannel(channel), err); err != nil {
		return err
	}
	return store.Tx(ctx, func(tx *db.Tx) error {
		for _, one := range slices.Concat(t.publish, t.update, t.withdraw, t.exists) {
			if err := one.Verify(ctx, tx); err != nil {
				passing := backend.Passing(err)
				return &Error{Err: fmt.Errorf("the database refuses table.%s: %w", one.field, err), Permanent: !passing, Down: passing}
			}
		}
		return nil
	})
}
