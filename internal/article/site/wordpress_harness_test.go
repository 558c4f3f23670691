package site_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/article/site"
	"github.com/pawl/pawl/internal/testdb"
)

// wordpress is the real one, with a user of the test's own, behind a proxy that makes trouble.
type wordpress struct {
	*testing.T
	admin  *url.URL
	config site.WordPress
	user   int64

	mu      sync.Mutex
	trouble func(w http.ResponseWriter, r *http.Request, forward func() *http.Response) (handled bool)
}

type wpItem struct {
	ID         int64   `json:"id"`
	Status     string  `json:"status"`
	Date       string  `json:"date_gmt"`
	Name       string  `json:"name"`
	Password   string  `json:"password"`
	SourceURL  string  `json:"source_url"`
	Featured   int64   `json:"featured_media"`
	Categories []int64 `json:"categories"`
	Title      wpText  `json:"title"`
	Content    wpText  `json:"content"`
}

type wpText struct {
	Rendered string `json:"rendered"`
}

func newWordPress(t *testing.T, role string) *wordpress {
	w := &wordpress{T: t, admin: must(url.Parse(testdb.Server(t, "wordpress")))}
	name := strings.ToLower(rand.Text())
	w.user = w.one("POST", "users?roles="+role+"&username="+name+"&password="+rand.Text()+"&email="+name+"@example.com").ID
	proxy := httptest.NewServer(http.HandlerFunc(w.relay))
	t.Cleanup(proxy.Close)
	w.config = site.WordPress{URL: proxy.URL, User: name, Password: w.one("POST", fmt.Sprint("users/", w.user, "/application-passwords?name=test")).Password}
	return w
}

func (w *wordpress) rig() *rig { return onSQLite(w.T, site.Config{WordPress: &w.config}) }

func (w *wordpress) relay(out http.ResponseWriter, r *http.Request) {
	body := must(io.ReadAll(r.Body))
	forward := func() *http.Response {
		request := must(http.NewRequestWithContext(context.Background(), r.Method, "http://"+w.admin.Host+r.RequestURI, bytes.NewReader(body)))
		request.Header = r.Header
		return must(http.DefaultTransport.RoundTrip(request))
	}
	w.mu.Lock()
	trouble := w.trouble
	w.mu.Unlock()
	if trouble != nil && trouble(out, r, forward) {
		return
	}
	response := forward()
	defer response.Body.Close()
	for name, values := range response.Header {
		out.Header()[name] = values
	}
	out.WriteHeader(response.StatusCode)
	_, _ = io.Copy(out, response.Body)
}

func (w *wordpress) setTrouble(trouble func(http.ResponseWriter, *http.Request, func() *http.Response) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trouble = trouble
}

// editHeaders changes every request.
func (w *wordpress) editHeaders(edit func(http.Header)) {
	w.setTrouble(func(_ http.ResponseWriter, r *http.Request, _ func() *http.Response) bool {
		edit(r.Header)
		return false
	})
}

// hold answers the next POST to a collection as a gateway that gave up, and returns a function that lets it arrive.
func (w *wordpress) hold(collection string) (arrive func()) {
	held := make(chan func() *http.Response, 1)
	w.setTrouble(func(out http.ResponseWriter, r *http.Request, forward func() *http.Response) bool {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, collection) {
			return false
		}
		w.setTrouble(nil)
		held <- forward
		out.WriteHeader(http.StatusGatewayTimeout)
		return true
	})
	return func() { _ = (<-held)().Body.Close() }
}

func (w *wordpress) call(method, route string, answer any) {
	w.Helper()
	response, err := http.DefaultClient.Do(must(http.NewRequest(method, w.admin.String()+"/wp-json/wp/v2/"+route, nil)))
	if err != nil {
		w.Fatal(err)
	}
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))
	if err := json.Unmarshal(body, answer); err != nil || response.StatusCode >= 300 {
		w.Fatalf("%s %s: %v: %s", method, route, err, body)
	}
}

func (w *wordpress) one(method, route string) (item wpItem) {
	w.Helper()
	w.call(method, route, &item)
	return item
}

// want counts all that the test's user has, and returns the first post.
func (w *wordpress) want(posts, files int) wpItem {
	w.Helper()
	var gotPosts, gotFiles []wpItem
	w.call("GET", fmt.Sprint("posts?status=publish,draft,future,pending,private,trash&author=", w.user), &gotPosts)
	w.call("GET", fmt.Sprint("media?author=", w.user), &gotFiles)
	if len(gotPosts) != posts || len(gotFiles) != files {
		w.Fatalf("WordPress has %d posts and %d files, want %d and %d", len(gotPosts), len(gotFiles), posts, files)
	}
	return append(gotPosts, wpItem{})[0]
}

func (w *wordpress) article(r *rig, channel string) *article {
	a := r.article(rand.Text())
	a.Channel = cmp.Or(channel, "uncategorized")
	return a
}
