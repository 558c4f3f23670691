package console

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/internal/testbrowser"
)

// browse follows a sign-in link in a new browser.
func (s *site) browse() *testbrowser.Browser {
	b := testbrowser.New(s.t)
	b.Visit(s.url + apikey.LinkPath(must(s.Keys.FirstLink(s.t.Context()))))
	return b
}

// pageFaults lists what would make a page hard to use.
const pageFaults = `[
	document.documentElement.scrollWidth > screen.width && "it is wider than the screen",
	document.querySelectorAll("h1").length !== 1 && "it lacks one heading",
	[...document.querySelectorAll(".plot")].some((plot) => !plot.querySelector("canvas")) && "a chart is not drawn",
	/<no value>|%!/.test(document.body.innerText) && "a message lacks a value",
	...[...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
		.filter((field) => !field.labels.length && !field.ariaLabel).map((field) => field.name + " has no label"),
	...[...document.querySelectorAll("a, button")].filter((e) => !e.textContent.trim() && !e.ariaLabel).map((e) => e.outerHTML + " has no name"),
].filter(Boolean)`

// inspect checks the page that a reader sees, and takes its picture.
func (s *site) inspect(b *testbrowser.Browser, reader testbrowser.Reader, name string) {
	s.t.Helper()
	width := map[bool]string{false: "1366", true: "375"}[reader.Phone]
	if faults := testbrowser.Eval[[]string](b, strings.Replace(pageFaults, "screen.width", width, 1)); len(faults) > 0 {
		s.t.Errorf("%s: %q", name, faults)
	}
	b.Screenshot(name)
}

func TestEveryPageInChromium(t *testing.T) {
	s := setScene(onSQLite(t))
	b := s.browse()
	readers := []testbrowser.Reader{{}, {Chinese: true, Dark: true, Phone: true}}
	if os.Getenv("PAWL_SCREENSHOTS") != "" {
		readers = nil
		for i := range 8 {
			readers = append(readers, testbrowser.Reader{Chinese: i&1 != 0, Dark: i&2 != 0, Phone: i&4 != 0})
		}
	}
	pick := func(second bool, names ...string) string {
		if second {
			return names[1]
		}
		return names[0]
	}
	for _, reader := range readers {
		b.Be(reader)
		b.Visit(s.url + Root) // which tells the server the time zone
		for _, page := range s.tour() {
			b.Visit(s.url + page[1])
			name := strings.Join([]string{page[0], pick(reader.Chinese, "en", "zh"), pick(reader.Dark, "light", "dark"), pick(reader.Phone, "desk", "phone")}, "-")
			if page[0] == "api" {
				b.Click("#listJobs summary")
			}
			if got := testbrowser.Eval[string](b, "document.documentElement.lang"); got != pick(reader.Chinese, "en", "zh-Hans") {
				t.Errorf("%s is in %s", name, got)
			}
			s.inspect(b, reader, name)
		}
	}
}

func TestMendingDeadLettersInChromium(t *testing.T) {
	s := onSQLite(t)
	full := s.kill("mail", "mailbox full", 6)
	s.kill("mail", "no such user", 2)
	b := s.browse()
	b.See(".warnings", "mail has 8 dead letters")
	b.Follow(".warnings a")
	b.Follow(".cause a")

	b.Click(fmt.Sprintf(`[name=id][value="%d"]`, full[0]))
	b.Click(fmt.Sprintf(`[name=id][value="%d"]`, full[1]))
	b.See(".toolbar", "Selected: 2")
	b.Follow("[name=do][value=cancel]")
	b.See("h1", "Discard 2 jobs?")
	b.Follow("#confirm")
	b.See("#live", "2 jobs were changed")

	b.Visit(fmt.Sprint(s.url, jobsPath, "/", full[2]))
	b.Follow("#retry")
	b.See(".timeline", "By admin")
	b.See(".timeline", "mailbox full")

	b.Visit(s.url + deadPath)
	b.Follow(".row-actions a")
	b.See("h1", "Retry 3 jobs?")
	b.Follow("#confirm")
	b.Await(`document.querySelector("[data-status=finished]:not([hx-get])")`)
	if got := s.counts("mail"); got != (pawl.Counts{Ready: 4, Dead: 2, Cancelled: 2}) {
		t.Errorf("got %+v", got)
	}
	b.Follow(`nav [href="/console/log"]`)
	b.See("tbody", "Discard jobs")
}

func TestProgressInChromium(t *testing.T) {
	s := onSQLite(t)
	b := s.browse()
	b.Screenshot("first-start")
	s.kill("mail", "mailbox full", 2)
	id := must(s.Desk.As("ana").Start(t.Context(), operator.Bulk{Action: operator.RetryJobs, Expected: 1000}))
	eventually(t, "the action", func() bool { return must(s.Desk.Entry(t.Context(), id)).Status == operator.Finished })
	// Another node's action, as the database has it.
	report := func(status operator.Status, jobs int) {
		must(s.Engine.Store().ExecContext(t.Context(), "UPDATE pawl_actions SET status = ?, jobs = ?", string(status), jobs))
	}
	report(operator.Running, 100)
	b.Visit(fmt.Sprint(s.url, logPath, "/", id))
	report(operator.Running, 600)
	b.See("#so-far", "600 of 1,000")
	b.Await(`document.querySelector("progress").position === 0.6`)
	b.Screenshot("progress-running")
	report(operator.Stopped, 700)
	b.See("#live", "Stopped early")
}

func TestEditingInChromium(t *testing.T) {
	s := onSQLite(t)
	s.enqueue(requests("mail", 1)...)
	b := testbrowser.New(t)
	b.Tolerate("status of 422")
	b.Visit(s.url + queuesPath + "/mail")
	b.Fill("#key", adminSecret)
	b.Follow("#sign-in")
	b.Follow(".page-head form button")
	b.See(".page-head", "Paused")

	b.Follow("#edit")
	b.Click("[value=gaps]")
	b.Fill("#retry", "1m, soon")
	b.Follow("#save")
	b.See("#retry-note", "Enter a length of time")
	b.Fill("#retry", "1m, 5m")
	b.Follow("#save")
	b.See(".facts", "3 attempts, with gaps of 1m, 5m")

	b.Visit(s.url + schedulesPath + "/_new")
	b.Fill("#cron", "0 61")
	b.See("#ticks", "cron is not valid")
	b.Click(`[data-fills][value="0 0 0 1 * ?"]`)
	b.See("#ticks", "-01 00:00:00")
	b.Fill("#cron", "0 17 4 * * ?")
	b.Await(`document.querySelector("#ticks").innerText.match(/04:17:00/g).length === 5 && document.activeElement.id === "cron"`)
	b.Fill("#name", "early")
	b.Fill("#queue", "mail")
	b.Follow("#save")
	if got := must(s.Engine.Schedule(t.Context(), "early")); got.Cron != "0 17 4 * * ?" || got.Timezone != "Europe/London" {
		t.Errorf("got %+v", got)
	}

	b.Follow(`[lang="zh-Hans"]`)
	b.See("h1", "定时任务")
	b.Follow(`[href$="theme=dark"]`)
	b.Await(`getComputedStyle(document.body).backgroundColor === "rgb(15, 17, 21)"`)
	b.Press("\t")
	b.Await(`document.activeElement.matches(".skip") && document.activeElement.getBoundingClientRect().top > 0`)

	b.Be(testbrowser.Reader{Phone: true})
	b.Click(".menu-button")
	b.Screenshot("menu")
	b.Follow("#sign-out")
	b.Visit(s.url + Root)
	b.See("h1", "登录控制台")
}

func TestLiveRefreshInChromium(t *testing.T) {
	s := onSQLite(t)
	first := s.kill("mail", "mailbox full", 1)[0]
	b := s.browse()
	const refresh = `htmx.trigger("#live", "every"), true`

	// By its own timer, once. The canvas and the focus stay.
	testbrowser.Eval[bool](b, `document.querySelector("canvas").kept = true, document.querySelector(".stats .dead").focus(), true`)
	s.enqueue(requests("mail", 3)...)
	s.work("mail", "worker", 3, always(nil))
	s.pass(0)
	b.See("#chart-throughput figcaption b", "3")
	b.Await(`document.querySelector("canvas").kept && document.activeElement.matches(".stats .dead")`)

	b.Hover("#chart-throughput .u-over")
	b.See("#chart-throughput .legend", "–")
	b.Hover("h1")
	b.See("#chart-throughput .legend", "per 1 min")

	// A server that goes away is announced, and the page stays.
	b.Tolerate("net::ERR_")
	b.Tolerate("Failed to fetch")
	for _, down := range []bool{true, false} {
		s.down.Store(down)
		testbrowser.Eval[bool](b, refresh)
		b.Await(fmt.Sprintf(`document.querySelector("#outage-server").hidden !== %t && document.querySelector("canvas").kept`, down))
	}

	// Ticked boxes and selected text hold a list still.
	b.Visit(s.url + jobsPath + "?state=dead")
	for _, hold := range []string{`document.querySelector("[name=id]").click()`, `getSelection().selectAllChildren(document.querySelector("tbody code"))`} {
		testbrowser.Eval[bool](b, hold+", true")
		added := fmt.Sprint("#job-", s.kill("mail", "mailbox full", 1)[0])
		if sent := testbrowser.Eval[bool](b, `new Promise((resolve) => {
			addEventListener("htmx:before:request", (event) => resolve(!event.defaultPrevented)); `+refresh+`})`); sent {
			t.Errorf("the list was refreshed after %s", hold)
		}
		b.See("#pulse", "Held")
		testbrowser.Eval[bool](b, `document.querySelector(":checked[name=id]")?.click(), getSelection().removeAllRanges(), `+refresh)
		b.See(added, "mailbox full")
	}

	// A session that has ended leads to the sign-in page, and back.
	b.Tolerate("status of 401")
	b.Visit(fmt.Sprint(s.url, jobsPath, "/", first))
	s.pass(apikey.SessionLife)
	b.See("h1", "Sign in")
	b.Fill("#key", adminSecret)
	b.Follow("#sign-in")
	b.See("h1", fmt.Sprint("Job ", first))
}

func TestMarkupStaysTextInChromium(t *testing.T) {
	s := onSQLite(t)
	const markup = `"'><img src=x onerror=alert(1) class=planted><script>alert(2)</script>{{.}}`
	payload := fmt.Appendf(nil, `{%q: [%[1]q, "\u003cimg class=planted\u003e"], "big": 12345678901234567890123}`, markup)
	id := s.enqueue(pawl.Request{Queue: "mail", Key: markup, Group: markup, Payload: payload})
	s.work("mail", markup, 1, always(pawl.Permanent(errors.New(markup))))
	s.enqueue(pawl.Request{Queue: "sms", Payload: payload}, pawl.Request{Queue: "sms", Payload: payload})
	s.work("sms", markup, 1, always(pawl.Unavailable(apikey.LinkLife, errors.New(markup))))
	must(s.Engine.PutSchedule(t.Context(), pawl.Schedule{Name: "n", Cron: "@daily", Queue: "mail", Payload: payload}))
	b := s.browse()
	plain := func(text string) {
		t.Helper()
		b.See("main", text)
		b.Await(`!document.querySelector(".planted, main script")`)
	}
	plain(markup)
	for _, path := range []string{fmt.Sprint(jobsPath, "/", id), jobsPath, deadPath, queuesPath + "/sms"} {
		b.Visit(s.url + path)
		plain(markup)
	}
	b.Visit(s.url + schedulesPath + "/n")
	b.Await(fmt.Sprintf(`document.querySelector("#payload").value === %q`, payload))
	b.Visit(fmt.Sprint(s.url, jobsPath, "/", id))
	plain(`"big": 12345678901234567890123`)

	// The same text, as a filter, all the way to the log.
	b.Visit(s.url + link(jobsPath, "state", "dead", "cause", markup))
	b.Fill("[name=key]", markup)
	b.Follow("#filter")
	b.Follow("#retry-all")
	plain("Retry 1 job?")
	b.Follow("#confirm")
	plain("1 job was changed")
	b.Visit(s.url + logPath)
	plain(markup)
}
