package site_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/site"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
)

// cms has no unique key, so a double would show.
type cms struct {
	*testing.T
	store *db.Store
}

func newCMS(t *testing.T, url string) cms {
	c := cms{t, testdb.Open(t, url)}
	c.exec("CREATE TABLE info (code VARCHAR(32), title TEXT, body TEXT, published TIMESTAMP NULL, stamp BIGINT, draft INTEGER)")
	c.exec("CREATE TABLE info_channel (code VARCHAR(32), channel VARCHAR(50) CHECK (channel <> 'closed'))")
	return c
}

func (c cms) exec(statement string) { must(c.store.ExecContext(c.Context(), statement)) }

func (c cms) want(titles, channels string) {
	c.Helper()
	gotTitles := must(query.Column[string](c.Context(), c.store, "SELECT title FROM info"))
	gotChannels := must(query.Column[string](c.Context(), c.store, "SELECT channel FROM info_channel"))
	if strings.Join(gotTitles, ",") != titles || strings.Join(gotChannels, ",") != channels {
		c.Fatalf("the CMS has %q in %q, want %q in %q", gotTitles, gotChannels, titles, channels)
	}
}

func cmsConfig() *site.Table {
	return &site.Table{
		Publish: site.Statements{
			"INSERT INTO info VALUES (:info_id, :title, :html, :published_at, :published_unix, :draft)",
			"INSERT INTO info_channel VALUES (:infoId, :channel);",
		},
		Update: site.Statements{
			"UPDATE info SET title = :title, body = :markdown WHERE code = :info_id",
			"UPDATE info_channel SET channel = :channel WHERE code = :info_id",
		},
		Withdraw: site.Statements{"DELETE FROM info WHERE code = :info_id", "DELETE FROM info_channel WHERE code = :info_id AND channel = :channel"},
	}
}

const existsQuery = "SELECT COUNT(*) FROM info WHERE code = :info_id"

func TestTableInPawlsDatabaseIsWrittenOnce(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		c, config := newCMS(t, url), cmsConfig()
		config.Database = url
		r := newRig(t, url, site.Config{Table: config}, publicURL)
		if err := r.Check(t.Context(), "news"); err != nil {
			t.Fatal(err)
		}
		a := r.article("a1")
		a.Title, a.Channel = `'); DROP TABLE info; -- \ ? :title 😀`, "closed"
		wantText(t, fmt.Sprint(a.tryPublish()), "table.publish", "failed")
		c.want("", "")
		a.Channel = "news"
		a.crash(1)
		c.want("", "")
		a.crash(2)
		c.want(a.Title, "news")
		photo := publicURL + a.Media[photoURL].Path()
		wantText(t, must(query.Value[string](t.Context(), c.store,
			"SELECT body FROM info WHERE published = '2023-05-07 07:08:09' AND stamp = 1683414489 AND draft = 0")), `src="`+photo)
		r.wantPage(photo, 200)

		a.Title, a.Channel = "edited", "other"
		a.publish()
		c.want("edited", "other")
		a.withdraw()
		c.want("", "")
		r.wantPage(photo, 404)

		failure(t, a.tryPublish(), "table.exists")
		a.force = true
		a.publish()
		a.publish()
		c.want("edited", "other")

		c.exec("DROP TABLE info_channel")
		failure(t, r.Check(t.Context(), "news"), "table.publish", "info_channel")
	})
}

func TestTableEditNeverInserts(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		c, config := newCMS(t, url), cmsConfig()
		config.Update = nil
		r := newRig(t, url, site.Config{Table: config}, publicURL)
		a := r.article("a1")
		a.Title = "first"
		a.publish()
		a.Title, a.force = "second", true
		wantText(t, fmt.Sprint(a.publish().Warnings), "table.update")
		c.want("first", "news")

		c.exec("CREATE UNIQUE INDEX info_code ON info (code)")
		upsert := "INSERT INTO info (code, title) VALUES (:info_id, :title) ON CONFLICT (code) DO UPDATE SET title = :title"
		if c.store.Backend().Kind == backend.MySQL {
			upsert = strings.Replace(upsert, "CONFLICT (code) DO UPDATE SET", "DUPLICATE KEY UPDATE", 1)
		}
		a.r, a.force = newRig(t, url, site.Config{Table: &site.Table{Publish: site.Statements{upsert}}}, publicURL), false
		a.publish()
		c.want("second", "news")
	})
}

func TestTableExistsDecides(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		c, config := newCMS(t, url), cmsConfig()
		config.Database, config.Exists = url, existsQuery
		a := onSQLite(t, site.Config{Table: config}).article("a1")
		a.Title = "one"
		a.crash(1)
		c.want("", "")
		a.crash(2) // after the CMS's commit
		a.publish()
		c.want("one", "news")
		a.withdraw()
		a.publish()
		c.want("one", "news")

		c.exec("DELETE FROM info")
		wantText(t, fmt.Sprint(a.publish().Warnings), "removed in the CMS")
		c.want("", "news")
	})
}

func TestTableElsewhereNeverGuessesAtALostCommit(t *testing.T) {
	testdb.Servers(t, func(t *testing.T, url string) {
		c, config, proxy := newCMS(t, url), cmsConfig(), testdb.NewProxy(t, url)
		config.Database = proxy.URL
		proxy.SetDown(true)
		r := onSQLite(t, site.Config{Table: config})
		a := r.article("a1")
		if a.Title = "one"; !failure(t, a.tryPublish()).Down {
			t.Error("an unreachable database is not an outage")
		}
		proxy.SetDown(false)
		proxy.LoseCommitReply("info_channel")
		if err := a.tryPublish(); !errors.Is(err, db.ErrUnknown) {
			t.Fatalf("got %v", err)
		}
		if !failure(t, a.tryPublish(), "may or may not").Permanent {
			t.Error("the doubt is not left to a person")
		}
		config.Exists = existsQuery
		a.r = onSQLite(t, site.Config{Table: config})
		a.publish()
		c.want("one", "news")
	})
}

func TestRebuildIsCalledOnceForABurstAndRetried(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		newCMS(t, url)
		end, config := newReceiver(t), cmsConfig()
		config.Rebuild, config.Secret = end.URL+"/make?c={channel}", secret
		r := newRig(t, url, site.Config{Table: config}, publicURL)
		want := func(uris string) {
			t.Helper()
			var got []string
			for _, c := range end.seen() {
				got = append(got, strings.TrimPrefix(c.uri, "/make?c="))
			}
			if strings.Join(got, " ") != uris {
				t.Fatalf("rebuilt %q, want %q", got, uris)
			}
		}
		var a *article
		for i := range 10 {
			a = r.article(fmt.Sprint(i))
			a.publish()
			r.advance(2 * time.Second)
		}
		want("")
		end.set(500, "")
		r.advance(4 * time.Second)
		want("news")
		end.set(200, "")
		r.advance(time.Minute)
		r.advance(time.Hour)
		want("news news")
		wantText(t, end.seen()[1].body, `"channel":"news"`)

		a.Channel = "a&b c"
		a.publish()
		r.advance(time.Minute)
		if calls := end.seen(); len(calls) != 4 {
			t.Fatalf("a move made %d calls", len(calls)-2)
		} else {
			wantText(t, calls[2].uri+calls[3].uri, "c=news", "c=a%26b%20c")
		}

		// Changes that never pause do not put it off for ever.
		for range 80 {
			a.publish()
			r.advance(4 * time.Second)
		}
		if n := len(end.seen()) - 4; n != 1 {
			t.Errorf("320 s of changes made %d calls", n)
		}
	})
}
