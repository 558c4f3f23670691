package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/internal/testdb"
)

var wildcards = regexp.MustCompile(`\{\w+(\.\.\.)?\}`)

func TestEveryRouteChecksItsSession(t *testing.T) {
	s := withEverySection(t)
	s.kill("1", "mailbox full", 1)
	stranger, reader, admin := s.stranger(), s.signedIn(s.newKey("1", "read")), s.admin()
	open := map[string]bool{
		"GET /console/assets/{version}/{name...}": true, "GET " + signInPath: true, "POST " + signInPath: true, "POST /console/sign-out": true,
	}
	for _, r := range s.routes {
		method, path, named := strings.Cut(r.pattern, " ")
		if !named {
			method, path = http.MethodGet, r.pattern+"unknown"
		}
		if method != http.MethodGet && method != http.MethodPost || !named && r.pattern != Root {
			t.Errorf("%s must be a GET or a POST", r.pattern)
		}
		path = wildcards.ReplaceAllString(strings.TrimSuffix(path, "{$}"), "1")
		if method == http.MethodPost {
			admin.send(method, path, "", "Sec-Fetch-Site", "same-site").is(http.StatusForbidden, "another site")
			admin.send(method, path, "", "Origin", "https://elsewhere.example").is(http.StatusForbidden, "another site")
		}
		switch {
		case open[r.pattern]:
		case method == http.MethodPost:
			stranger.post(path).is(http.StatusUnauthorized)
			reader.post(path).is(http.StatusForbidden, "needs an admin key")
		default:
			if got := stranger.get(path).is(http.StatusSeeOther).header.Get("Location"); !strings.HasPrefix(got, signInPath) {
				t.Errorf("%s leads a stranger to %s", path, got)
			}
			if got := reader.get(path).status; (got == http.StatusForbidden) != (r.who == admins) || got >= 500 {
				t.Errorf("%s answers a read key with %d", path, got)
			}
		}
	}
	if entries := must(s.Desk.Entries(t.Context(), operator.Search{}, 10)); len(entries) > 0 || s.counts("1").Dead != 1 {
		t.Errorf("something was done: %+v", entries)
	}
}

func TestAReadKeySeesNoAction(t *testing.T) {
	s := setScene(onSQLite(t))
	reader := s.signedIn(s.newKey("reader", "read"))
	control := regexp.MustCompile(`method="post"[^>]*|type="checkbox"|href="[^"]*(/bulk|/_new|/delete|/settings|/console/keys)[^"]*`)
	shown := 0
	for _, page := range s.tour() {
		if got := reader.get(page[1]); got.status == http.StatusOK && page[0] != "sign-in" {
			shown++
			for _, found := range control.FindAllString(got.body, -1) {
				if !strings.Contains(found, "/console/sign-out") {
					t.Errorf("%s shows %s", page[1], found)
				}
			}
		}
	}
	if shown < 16 {
		t.Errorf("only %d pages were shown", shown)
	}
}

func TestSessions(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, database string) {
		one, other := newSite(t, database), newSite(t, database)
		secret := one.newKey("ana", "admin")
		start := func() (token string, valid func() bool) {
			cookie := must(http.ParseSetCookie(one.stranger().post(signInPath, "key", secret).header.Get("Set-Cookie")))
			if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != Root || strings.Contains(cookie.Value, secret) {
				t.Errorf("the cookie is %v", cookie)
			}
			header := "pawl_session_" + must(url.Parse(other.url)).Port() + "=" + cookie.Value
			valid = func() bool { return other.stranger().get(Root, "Cookie", header).status == http.StatusOK }
			if !valid() {
				t.Fatal("another node does not know the session")
			}
			return cookie.String(), valid
		}

		cookie, valid := start()
		one.stranger().send(http.MethodPost, "/console/sign-out", "", "Cookie", strings.Split(cookie, ";")[0]).leadsTo(signInPath)
		if valid() {
			t.Error("the session outlived signing out")
		}
		_, valid = start()
		one.check(one.Keys.Revoke(t.Context(), "ana"))
		if secret = one.newKey("ana", "admin"); valid() {
			t.Error("the session passed to a new key of the same name")
		}
		_, valid = start()
		if other.shift.Store(int64(apikey.SessionLife)); valid() {
			t.Error("the session did not expire")
		}
	})
}

func TestCookiesAreSecureUnderTLS(t *testing.T) {
	s := onSQLite(t)
	server := httptest.NewTLSServer(s.Console)
	defer server.Close()
	proxied := s.stranger().send(http.MethodPost, signInPath, "key="+adminSecret, "X-Forwarded-Proto", "https")
	s.url = server.URL
	v := s.stranger()
	v.client.Transport = server.Client().Transport
	for _, got := range []answer{proxied, v.post(signInPath, "key", adminSecret)} {
		if cookie := got.header.Get("Set-Cookie"); !strings.Contains(cookie, "; Secure") {
			t.Errorf("the cookie is %s", cookie)
		}
	}
}

func TestSignInLink(t *testing.T) {
	s := onSQLite(t)
	newLink := func() string {
		return s.stranger().send(http.MethodPost, "/v1/console/links", "", "Authorization", "Bearer "+adminSecret).is(201).find(`"path":"([^"]+)"`)
	}
	path, v := newLink(), s.stranger()
	v.send(http.MethodHead, path, "").is(http.StatusOK)
	v.get(path, "Sec-Purpose", "prefetch;prerender").is(http.StatusServiceUnavailable)
	v.get(Root).leadsTo(signInPath)
	v.get(path).leadsTo(Root)
	v.get(keysPath).is(http.StatusOK)
	v.get(path).leadsTo(Root)
	s.stranger().get(path).is(http.StatusUnauthorized, "has been used").lacks(strings.Split(path, "=")[1])

	path = newLink()
	s.pass(apikey.LinkLife)
	s.stranger().get(path).is(http.StatusUnauthorized, "has expired")
}

func TestWrongKeysAreSlowedAndLockNobodyOut(t *testing.T) {
	s := onSQLite(t)
	v := s.stranger()
	v.post(signInPath, "key", s.newKey("worker", "work:*", "enqueue:*")).is(http.StatusForbidden, "for a program")
	for i := range freeFailures {
		v.post(signInPath, "key", fmt.Sprint("guess-", i)).is(http.StatusUnauthorized).lacks("guess-")
	}
	began := time.Now()
	v.post(signInPath, "key", "guess").is(http.StatusTooManyRequests)
	v.post(signInPath, "key", adminSecret).leadsTo(Root)
	if took := time.Since(began); took < 2*penalty {
		t.Errorf("two attempts took only %v", took)
	}
}

func TestRedirectsStayInTheConsole(t *testing.T) {
	s := onSQLite(t)
	for _, next := range []string{
		"https://elsewhere.example/console/", "//elsewhere.example", `/\elsewhere.example`, "/console/../v1/keys", `/console/../\elsewhere.example`,
		"/console/%2e%2e/%2e%2e//elsewhere.example", "/console//elsewhere.example", "/console/\r\nSet-Cookie: a=b", "javascript:alert(1)", "/consoles",
	} {
		s.stranger().post(link(signInPath, "next", next), "key", adminSecret).leadsTo(Root)
	}
	const own = "/console/jobs?key=a%2Fb&state=dead"
	s.stranger().post(s.stranger().get(own).header.Get("Location"), "key", adminSecret).leadsTo(own)
}

func TestHeaders(t *testing.T) {
	s := onSQLite(t)
	v := s.admin()
	v.get("/").leadsTo(Root)
	for _, got := range []answer{v.get(Root), v.get(Root + "unknown").is(404), s.stranger().get(signInPath)} {
		policy := got.header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") ||
			got.header.Get("Cache-Control") != "no-store" || got.header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s: %v", got.request, got.header)
		}
	}
	script := s.stranger().get(v.get(Root).find(`<script defer src="([^"]+)"`)).is(http.StatusOK, "htmx")
	if !strings.Contains(script.header.Get("Cache-Control"), "immutable") {
		t.Errorf("a script has %v", script.header)
	}
	v.post(schedulesPath+"/_new", "payload", strings.Repeat(`"`, 2*pawl.MaxPayload)).is(http.StatusRequestEntityTooLarge)
}

func TestTheDatabaseBeingDownIsSaid(t *testing.T) {
	t.Parallel()
	proxy := testdb.NewProxy(t, testdb.URL(t, testdb.Postgres))
	v := newSite(t, proxy.URL).admin()
	proxy.SetDown(true)
	if got := v.get(Root).is(http.StatusServiceUnavailable, "The database does not answer").lacks("127.0.0.1"); got.header.Get("Refresh") == "" {
		t.Error("the page does not try again")
	}
	proxy.SetDown(false)
	eventually(t, "the overview", func() bool { return v.get(Root).status == http.StatusOK })
}

func TestThePageAfterAPostLeadsBackToItsForm(t *testing.T) {
	s := onSQLite(t)
	const language = `href="([^"]+)" lang="zh-Hans"`
	job, v := jobsPath+"/"+s.enqueue(requests("mail", 1)...).String(), s.admin()
	for referer, want := range map[string]string{s.url + job: job, "": Root, "http://other.invalid" + job: Root} {
		stale := v.send(http.MethodPost, job+"/retry?state=dead", "", "Referer", referer).is(http.StatusConflict)
		v.get(stale.find(language)).leadsTo(want)
		late := s.stranger()
		ended := late.send(http.MethodPost, job+"/cancel", "", "Referer", referer).is(http.StatusUnauthorized)
		late.post(ended.find(confirmAction), "key", adminSecret).leadsTo(want)
	}
}
