package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"
)

// The console suite times each page on a large database. A figure is the
// median of a few views, the first included.
func init() {
	register(suite{name: "console", optional: true, setUp: 30 * time.Minute, scenarios: []scenario{
		{"pages", []contender{{name: "pawl", run: timeConsole}}},
	}})
}

// consolePage is a page, and some text that shows that it found what it should.
type consolePage struct{ name, path, shows string }

func consolePages(h hoard) []consolePage {
	at := func(id int64) string { return url.QueryEscape(h.createdAt(id).UTC().Format(time.RFC3339)) }
	const rows, bulk = `<tr id="job-`, "jobs/bulk?do=cancel&"
	return []consolePage{
		{"overview", "", "has work and no worker"},
		{"overview, week", "?period=week", "data-plot"},
		{"queues", "queues", "queue-19"},
		{"queue", "queues/queue-0?period=day", "data-plot"},
		{"queue settings", "queues/queue-0/settings", "retention"},
		{"jobs", "jobs", rows},
		{"jobs, deep page", fmt.Sprint("jobs?cursor=", h.finished/2), rows},
		{"jobs by queue", "jobs?queue=queue-0", rows},
		{"jobs by quiet queue", "jobs?queue=" + quietQueue, rows},
		{"jobs waiting", "jobs?state=waiting", rows},
		{"jobs ready", "jobs?state=ready", rows},
		{"jobs ready, by queue", "jobs?state=ready&queue=queue-0", rows},
		{"jobs running (none)", "jobs?state=running", "No job matches"},
		{"jobs done, by queue", "jobs?state=done&queue=queue-3", rows},
		{"jobs dead", "jobs?state=dead", rows},
		{"jobs by key", "jobs?key=order-42", rows},
		{"jobs by time", "jobs?since=" + at(h.finished/3) + "&until=" + at(h.finished/2), rows},
		{"jobs by queue, state and time", "jobs?queue=queue-3&state=done&until=" + at(h.finished/2), rows},
		{"jobs by rare error", "jobs?state=dead&queue=queue-0&cause=" + url.QueryEscape(rareCause), rows},
		{"job", "jobs/1", rareCause},
		{"dead letters", "dead", "timed out"},
		{"dead letters, by queue", "dead?queue=queue-0", "timed out"},
		{"question, all waiting", bulk + "state=waiting", `id="confirm"`},
		{"question, one error", bulk + "state=dead&queue=queue-0&cause=" + url.QueryEscape(commonCause(0)), `id="confirm"`},
		{"question, by time", bulk + "state=dead&until=" + at(h.finished/2), `id="confirm"`},
		{"schedules", "schedules", "New schedule"},
		{"schedule editor", "schedules/_new", "next five"},
		{"nodes", "nodes", "Nodes"},
		{"action log", "log", "Retry job"},
		{"keys", "keys", "enqueue:bench"},
		{"API reference", "api", "/v1/jobs"},
	}
}

func timeConsole(ctx context.Context, t trial) (result outcome, err error) {
	h := hoard{finished: 5_000_000, live: 1_000_000, now: t.observer.Now()}
	if t.span < defaultSpan {
		h.finished, h.live = h.finished/50, h.live/50
	}
	if err := h.load(ctx, t); err != nil {
		return result, fmt.Errorf("load the jobs: %w", err)
	}
	server, err := startPawl(ctx, t)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, server.close()) }()
	if err := loadActions(ctx, t.database); err != nil {
		return result, err
	}
	jar, _ := cookiejar.New(nil)
	browser, root := &http.Client{Jar: jar}, "http://"+server.address+"/console/"
	signedIn, err := browser.PostForm(root+"sign-in?next=/console/nodes", url.Values{"key": {server.adminKey}})
	if err != nil {
		return result, err
	}
	signedIn.Body.Close()

	const views = 5
	for _, page := range consolePages(h) {
		var times []float64
		for range views {
			took, err := timed(ctx, func(ctx context.Context) error { return page.view(ctx, browser, root) })
			if err != nil {
				return result, fmt.Errorf("%s: %w", page.name, err)
			}
			times = append(times, took.Seconds()*1000)
		}
		result.figures = append(result.figures, figure{unit: "ms: " + page.name, value: quantile(times, 0.5), lowerIsBetter: true})
	}
	result.count = views
	return result, nil
}

func (p consolePage) view(ctx context.Context, browser *http.Client, root string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, root+p.path, nil)
	if err != nil {
		return err
	}
	response, err := browser.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || !strings.Contains(string(body), p.shows)) {
		return fmt.Errorf("the answer, %s, does not show %q", response.Status, p.shows)
	}
	return err
}
