package article

import (
	"context"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/query"
)

// An infoId is a name of a row. It is a digest of the account and of the
// article's identity or, where a link does not give that, of the link. The
// primary key of pawl_article_names is what makes two nodes agree on one row.
//
// A row with no identity is never published. When its page names one that
// another row has, it gives that row its names and goes.

type name struct {
	infoID  string
	article int64
}

var names = query.NewTable("pawl_article_names", "info_id, article_id", func(n *name) []any { return []any{&n.infoID, &n.article} })

func nameOfIdentity(account string, id content.ID) string { return digest(account, id.String()) }

func nameOfLink(account string, link content.Link) string {
	if !link.ID.IsZero() {
		return nameOfIdentity(account, link.ID)
	}
	return digest(account, string(link.Kind), link.Key)
}

func resolve(ctx context.Context, on query.On, infoID string) (int64, error) {
	return query.Value[int64](ctx, on, "SELECT article_id FROM pawl_article_names WHERE info_id = ?", infoID)
}

// byName follows a name to its row, which a merge may replace meanwhile. It returns nil if there is none.
func byName(ctx context.Context, on query.On, infoID, locking string) (*entry, error) {
	for gone := int64(0); ; {
		id, err := resolve(ctx, on, infoID)
		if err != nil || id == 0 {
			return nil, err
		}
		if id == gone {
			return nil, errors.New("an infoId names an article that is not in the log")
		}
		if e, err := oneEntry(ctx, on, "{primary} WHERE id = ? "+locking, id); e != nil || err != nil {
			return e, err
		}
		gone = id
	}
}

func (ch *change) lockByName(ctx context.Context, infoID string) (*entry, error) {
	return byName(ctx, ch.tx, infoID, "{lock}")
}

// claim gives a name to a row, unless it is taken. It waits for a transaction that is taking it.
func (ch *change) claim(ctx context.Context, infoID string, id int64) (bool, error) {
	n, err := names.InsertMissing(ctx, ch.tx, []name{{infoID, id}})
	return n == 1, err
}

// open locks the row that has a name, and makes it if there is none.
func (ch *change) open(ctx context.Context, account, infoID string) (e *entry, fresh bool, err error) {
	for {
		if e, err = ch.lockByName(ctx, infoID); e != nil || err != nil {
			return e, false, err
		}
		now := ch.now.UnixMilli()
		e = &entry{account: account, created: now, updated: now, details: details{InfoID: infoID}}
		rows, err := e.rows()
		if err != nil {
			return nil, false, err
		}
		ids, err := newEntries.InsertNumbered(ctx, ch.tx, rows)
		if err != nil {
			return nil, false, err
		}
		e.id = ids[0]
		if won, err := ch.claim(ctx, infoID, e.id); won || err != nil {
			return e, true, err
		}
		if err := query.Delete(ctx, ch.tx, entryRows, ids); err != nil {
			return nil, false, err
		}
	}
}

// identify returns the row of the article that e has turned out to be: e, or
// another that has taken its place.
func (ch *change) identify(ctx context.Context, e *entry, id content.ID) (*entry, error) {
	infoID := nameOfIdentity(e.account, id)
	for {
		owner, err := ch.lockByName(ctx, infoID)
		if err != nil {
			return nil, err
		}
		if owner != nil {
			return owner, ch.merge(ctx, e, owner)
		}
		if won, err := ch.claim(ctx, infoID, e.id); won || err != nil {
			e.Identity = id
			return e, err
		}
	}
}

func (ch *change) merge(ctx context.Context, e, into *entry) error {
	into.join(e.Channels...)
	into.Priority = max(into.Priority, e.Priority)
	if e.Watched.After(into.Watched) {
		into.Watched = e.Watched
	}
	if e.Hint == nil && into.Hint != nil { // the rest of what the hint claimed may be forged
		into.Hint, into.Link, into.Message = nil, "", ""
	}
	into.offer(e.Link)
	if _, err := query.Exec(ctx, ch.tx, "UPDATE pawl_article_names {index pawl_article_names_article} SET article_id = ? WHERE article_id = ?", into.id, e.id); err != nil {
		return err
	}
	return ch.remove(ctx, e)
}

// remove is for a row that has never had a text.
func (ch *change) remove(ctx context.Context, e *entry) error {
	ch.release(e)
	own, err := query.Column[string](ctx, ch.tx, "SELECT info_id FROM pawl_article_names WHERE article_id = ?", e.id)
	if err != nil {
		return err
	}
	if err := query.Delete(ctx, ch.tx, names, own); err != nil {
		return err
	}
	return query.Delete(ctx, ch.tx, entryRows, []int64{e.id})
}

// join reports whether any of channels is new to the article.
func (e *entry) join(channels ...string) (joined bool) {
	for _, channel := range channels {
		if channel != "" && !slices.Contains(e.Channels, channel) {
			e.Channels, joined = append(e.Channels, channel), true
		}
	}
	return joined
}
