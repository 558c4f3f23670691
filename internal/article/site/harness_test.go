package site_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/site"
	"github.com/pawl/pawl/internal/article/site/media"
	"github.com/pawl/pawl/internal/testdb"
)

const publicURL = "https://news.example.com"

var errCrash = errors.New("the process died here")

// rig is one site, named main, on a node whose clock the test moves.
type rig struct {
	*testing.T
	site.Publisher
	store  *db.Store
	client *pawl.Client
	sites  *site.Sites
	ahead  atomic.Int64
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T, url string, config site.Config, public string) *rig {
	r, start := &rig{T: t}, time.Now()
	r.store = testdb.Open(t, url, db.WithClock(func() time.Time { return start.Add(time.Duration(r.ahead.Load())) }))
	r.client = must(pawl.New(t.Context(), r.store))
	r.sites = must(site.Open(t.Context(), map[string]site.Config{"main": config}, site.Options{
		Client: r.client, Store: r.store, Database: url, PublicURL: public, Location: time.FixedZone("CST", 8*3600),
	}))
	t.Cleanup(r.sites.Close)
	r.Publisher, _ = r.sites.Publisher("main")
	return r
}

func onSQLite(t *testing.T, config site.Config) *rig {
	return newRig(t, testdb.URL(t, testdb.SQLite), config, publicURL)
}

// advance moves the clock, and runs the jobs that come due.
func (r *rig) advance(d time.Duration) {
	r.ahead.Add(int64(d))
	if _, err := r.client.Drain(r.Context()); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) get(target string) *httptest.ResponseRecorder {
	w, handler := httptest.NewRecorder(), r.sites.Handler()
	if strings.Contains(target, "/media/") {
		handler = r.sites.Media().Handler()
	}
	handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	return w
}

// wantPage fails unless the answer has the status and each text, or lacks one that begins with "!".
func (r *rig) wantPage(target string, status int, texts ...string) {
	r.Helper()
	got := r.get(target)
	if got.Code != status {
		r.Fatalf("%s answered %d, want %d", target, got.Code, status)
	}
	wantText(r.T, got.Body.String(), texts...)
}

func wantText(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if bare, lacks := strings.CutPrefix(text, "!"); strings.Contains(got, bare) == lacks {
			t.Errorf("want %q in:\n%s", text, got[max(len(got)-2500, 0):])
		}
	}
}

func failure(t *testing.T, err error, texts ...string) site.Error {
	t.Helper()
	known, ok := errors.AsType[*site.Error](err)
	if !ok {
		t.Fatalf("got %v, want a site.Error", err)
	}
	wantText(t, err.Error(), texts...)
	return *known
}

// picture stores one that no other test has.
func (r *rig) picture() media.File {
	pixels := image.NewGray(image.Rect(0, 0, 4, 4))
	_, _ = rand.Read(pixels.Pix)
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, pixels)
	return must(r.sites.Media().Put(r.Context(), rand.Text(), &encoded))
}

const (
	photoURL = "https://img.example.com/photo"
	coverURL = "https://img.example.com/cover"
)

// article does for one post what the service does.
type article struct {
	site.Post
	r     *rig
	state site.State
	force bool
	// crashAt makes the nth transaction from now fail, the completing one included.
	crashAt int
}

func (r *rig) article(id string) *article {
	return &article{r: r, Post: site.Post{
		ID: id, Account: "account", Channel: "news", Title: "新品发布 <b>&", Author: "编辑部", Summary: "摘要",
		HTML:  `<section style="color:rgb(255,0,0)"><p>正文 it's</p><img src="` + photoURL + `"></section>`,
		Cover: coverURL, Media: map[string]media.File{photoURL: r.picture(), coverURL: r.picture()},
		SourceURL: "https://mp.weixin.qq.com/s/abc", PublishedAt: time.Date(2023, 5, 6, 23, 8, 9, 0, time.UTC),
	}}
}

func (a *article) checkpoint(ctx context.Context, write func(context.Context, *db.Tx) (site.State, error)) error {
	var state site.State
	a.crashAt--
	err := a.r.store.Tx(ctx, func(tx *db.Tx) (err error) {
		if state, err = write(ctx, tx); err == nil && a.crashAt == 0 {
			return errCrash
		}
		return err
	})
	if err == nil {
		a.state = state
	}
	return err
}

func (a *article) try(do func(context.Context, site.Post, site.Attempt) (site.Result, error)) (site.Result, error) {
	result, err := do(a.r.Context(), a.Post, site.Attempt{State: a.state, Force: a.force, Checkpoint: a.checkpoint})
	if err != nil {
		return result, err
	}
	return result, a.checkpoint(a.r.Context(), func(ctx context.Context, tx *db.Tx) (site.State, error) {
		if result.Commit == nil {
			return result.State, nil
		}
		return result.State, result.Commit(ctx, tx)
	})
}

func (a *article) tryPublish() error {
	_, err := a.try(a.r.Publish)
	return err
}

func (a *article) publish() site.Result {
	a.r.Helper()
	result, err := a.try(a.r.Publish)
	if err != nil {
		a.r.Fatal(err)
	}
	return result
}

func (a *article) withdraw() {
	a.r.Helper()
	if _, err := a.try(a.r.Withdraw); err != nil {
		a.r.Fatal(err)
	}
}

func (a *article) crash(at int) {
	a.r.Helper()
	a.crashAt = at
	if err := a.tryPublish(); !errors.Is(err, errCrash) {
		a.r.Fatalf("got %v, want the crash", err)
	}
}
