//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"testing"

	"github.com/pawl/pawl/internal/server/api"
)

func TestTheConsoleShowsStatuses(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("pawl.yaml", "states: {payment: {edges: {NEW: [PAID, CLOSED]}}}")
	n := u.serve()
	post[api.ReportResults](n, "/v1/states/payment",
		`{"reports":[{"id":"<i>","status":"NEW"},{"id":"<i>","status":"PAID","data":"<script>"},{"id":"<i>","status":"CLOSED"}]}`)
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	read := func(response *http.Response, err error) string {
		t.Helper()
		must(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		must(t, err)
		return string(page)
	}
	read(browser.PostForm(n.url+"/console/sign-in", url.Values{"key": {n.key}})) //nolint:bodyclose // read does
	for path, parts := range map[string][]string{
		"/statuses":                    {"<dt>PAID</dt><dd>1</dd>", "<dt>NEW</dt><dd>0</dd>"},
		"/statuses/payment":            {"<dt>PAID</dt><dd>1</dd>", "CLOSED is on another branch than PAID"},
		"/statuses/payment?id=%3Ci%3E": {"NEW → PAID", "&lt;script&gt;"},
		"/statuses/payment?id=other":   {"No record has this ID"},
		"/audit?id=%3Ci%3E":            {"Conflict", "&lt;i&gt;"},
		"/audit?id=other":              {"Nothing matches"},
	} {
		page := read(browser.Get(n.url + "/console" + path)) //nolint:bodyclose // read does
		contains(t, page, parts...)
		lacks(t, page, "<i>", "<script>")
	}
}
