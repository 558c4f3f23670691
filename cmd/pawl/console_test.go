//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
)

func TestSigningInToTheConsole(t *testing.T) {
	t.Parallel()
	u := newUser(t, "PAWL_LOG_LEVEL=debug")
	u.write("pawl.yaml", "public: {listen: '127.0.0.1:0'}")
	browse := func(url string) string {
		t.Helper()
		jar, _ := cookiejar.New(nil)
		response, err := (&http.Client{Jar: jar}).Get(url)
		must(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		must(t, err)
		return string(page)
	}

	first := u.serve()
	link := first.printed(`console +(\S+)`)
	_, token, _ := strings.Cut(link, "token=")
	contains(t, browse(first.printed(`public port +(\S+)`)+"/console/sign-in?token="+token), "no route")
	contains(t, browse(link), "Enqueue your first job")
	contains(t, browse(link), "has been used")
	u.pawl("queues", "pause", "mail")
	first.terminate()
	first.succeeds()
	lacks(t, first.stderr.String(), token)

	lacks(t, u.serve().stdout.String(), "token=")
	contains(t, browse(strings.TrimSpace(u.pawl("console"))+"&next=/console/log"), "Pause queue")
}
