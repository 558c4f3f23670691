package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testdb"
)

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	v := onSQLite(t).admin()
	for path, want := range map[string]string{
		Root: "pawl jobs enqueue", queuesPath: "pawl jobs enqueue", jobsPath: "pawl jobs enqueue", deadPath: "nothing to do",
		schedulesPath: "can add one", logPath: "Retry a job", keysPath: "Create a read key", nodesPath: "within five seconds",
	} {
		v.get(path).is(http.StatusOK, want)
	}
}

func TestWarnings(t *testing.T) {
	s := onSQLite(t)
	v := s.admin()
	s.enqueue(requests("slow", 3)...)
	s.work("slow", "worker", 1, always(nil))
	s.run()
	v.get(Root).is(http.StatusOK, "Nothing needs you")

	s.shift.Add(int64(2 * behindAfter))
	must(s.Engine.Claim(t.Context(), "slow", pawl.ClaimOptions{Lease: time.Hour}))
	for _, queue := range []string{"alone", "stopped", "down", "partner-sync", "partner-sync", "partner-sync"} {
		s.enqueue(requests(queue, 1)...)
	}
	s.check(s.Engine.Pause(t.Context(), "stopped"))
	s.work("down", "worker", 1, always(pawl.Unavailable(time.Hour, errors.New("no route to the broker"))))
	s.work("partner-sync", "worker", 3, always(pawl.RetryIn(time.Hour, errors.New("webhook answered 500"))))
	for i := range shownOfAKind + 2 {
		s.kill(fmt.Sprint("dead-", i), "full", i+1)
	}
	_, err := s.Engine.Store().ExecContext(t.Context(), `INSERT INTO pawl_nodes VALUES ('gone', ?, CAST('{"host":"app-2","pid":7}' AS BLOB))`, time.Now().UnixMilli())
	s.check(err)
	const webhook = "Deliveries from partner-sync keep failing"
	eventually(t, "the history", func() bool { return strings.Contains(v.get(Root).body, webhook) })
	v.get(Root).is(http.StatusOK, "slow is falling behind", "alone has work and no worker", "stopped is paused", "The service behind down is down",
		"no route to the broker", "webhook answered 500", "Node app-2:7 has gone silent", "dead-0 has a dead letter", "2 more of the same kinds").
		lacks("stopped has work", "Nothing needs you")
	v.get(queuesPath+"/alone").is(http.StatusOK, "no worker").lacks("gone silent")

	s.enqueue(requests("partner-sync", 1)...)
	s.work("partner-sync", "worker", 1, always(nil))
	eventually(t, "the warning to go", func() bool { return !strings.Contains(v.get(Root).body, webhook) })
}

func TestAFeatureAddsItsPart(t *testing.T) {
	s := onSQLite(t)
	s.section(section{group{"engine", 50}, readers, "nav.nodes", "/console/things", "M0 0"})
	s.handle(readers, "GET /console/things/{id}", func(c *call) error { return c.show("nodes", nil) })
	s.watch(watcherFunc(func(context.Context, survey) ([]warning, error) { return nil, errors.New("dial secret-host") }))
	v := s.admin()
	v.get("/console/things/7").is(http.StatusOK, `<a href="/console/things" aria-current="page">`)
	v.get(Root).is(http.StatusOK, "A check could not run").lacks("secret-host")
}

func TestJobFilters(t *testing.T) {
	s := onSQLite(t)
	s.shift.Store(int64(time.Until(time.Date(2030, 1, 1, 12, 0, 30, 0, time.UTC))))
	early := s.enqueue(pawl.Request{Queue: "mail", Key: " a b "})
	s.pass(time.Hour)
	late := s.enqueue(pawl.Request{Queue: "sms", Delay: time.Hour})
	v := s.admin()
	row := func(id pawl.ID) string { return fmt.Sprintf(`id="job-%d"`, id) }
	for query, want := range map[string]pawl.ID{
		"queue=sms": late, "state=ready": early, "key=+a+b+": early, "since=2030-01-01T12:30:00Z": late,
		"queue=&key=&since=&until=2030-01-01T20:30": early, // in the browser's zone
	} {
		v.get(jobsPath+"?"+query, "Cookie", zoneCookie+"=Asia/Shanghai").is(http.StatusOK, row(want)).lacks(row(early + late - want))
	}
	s.enqueue(requests("mail", pageSize)...)
	v.get(v.get(jobsPath+"?queue=mail").lacks(row(early)).find(`rel="next" href="([^"]+)"`)).is(http.StatusOK, row(early)).lacks(row(late))
	v.get(fmt.Sprint(jobsPath, "/", late)).is(http.StatusOK, "Attempt 1 is due in 59 min", `title="2030-01-01 14:00:3`)
}

func TestLargeValuesMakeSmallPages(t *testing.T) {
	s := onSQLite(t)
	v := s.admin()
	for _, payload := range []string{
		`"` + strings.Repeat("<", pawl.MaxPayload-2) + `"`, "[" + strings.Repeat("1,", pawl.MaxPayload/2-2) + "1]",
		strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
	} {
		path := fmt.Sprint(jobsPath, "/", s.enqueue(pawl.Request{Queue: "big", Payload: json.RawMessage(payload)}))
		if size := len(v.get(path).is(http.StatusOK).body); size > 400<<10 {
			t.Errorf("the page of %.10s has %d bytes", payload, size)
		}
		if v.get(path+"/payload").body != payload {
			t.Errorf("the download of %.10s differs", payload)
		}
	}
	if size := len(v.get(jobsPath).body); size > 20<<10 {
		t.Errorf("the list has %d bytes", size)
	}
}

func TestHighlightKeepsTheValue(t *testing.T) {
	tags := regexp.MustCompile(`<[^>]*>`)
	decode := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			t.Errorf("%s: %v", text, err)
		}
		return value
	}
	for _, text := range []string{
		`null`, `-1e400`, `"a:"`, `{ }`, `[ [], {} ]`, `{"a" : "b" , "c\":" : ["x:", 12345678901234567890123.10]}`,
		`["\\", "\\u4e2d", "\u4e2d\u0022\u0000\u202e\ud83d\ude00", "<b>&amp;"]`,
	} {
		shown := html.UnescapeString(tags.ReplaceAllString(string(highlight([]byte(text)).HTML), ""))
		if !reflect.DeepEqual(decode(shown), decode(text)) || strings.ContainsRune(shown, '\u202e') {
			t.Errorf("%s is shown as %s", text, shown)
		}
	}
	if got := preview([]byte(`"\u4e2d\u6587"`)); got != `"中文"` {
		t.Errorf("got %s", got)
	}
}

// formFields returns what a browser would post from a page, untouched.
func formFields(page answer) (fields []string) {
	attribute := func(tag, name string) string {
		if match := regexp.MustCompile(` ` + name + `="([^"]*)"`).FindStringSubmatch(tag); match != nil {
			return html.UnescapeString(match[1])
		}
		return "on"
	}
	for _, tag := range regexp.MustCompile(`<input [^>]*>`).FindAllString(page.body, -1) {
		if kind := attribute(tag, "type"); kind != "radio" && kind != "checkbox" || strings.Contains(tag, " checked") {
			fields = append(fields, attribute(tag, "name"), attribute(tag, "value"))
		}
	}
	return fields
}

func TestSettingsSurviveTheirForm(t *testing.T) {
	s := onSQLite(t)
	v, path, minute := s.admin(), queuesPath+"/mail/settings", pawl.Duration(time.Minute)
	for _, settings := range []pawl.Settings{
		{}, {Retry: pawl.RetryPolicy{Gaps: []pawl.Duration{}}}, {Retry: pawl.RetryPolicy{Attempts: 3, First: minute, Factor: 1.5, Max: 90 * minute}},
		{
			Retry: pawl.RetryPolicy{Gaps: []pawl.Duration{0, minute}}, Lease: minute, Timeout: 2 * minute, Concurrency: 1200,
			Rate: pawl.Rate{Limit: 10, Per: 30 * time.Second}, DeadTo: "failed", HoldGroups: true, Retention: 3 * 1440 * minute,
		},
	} {
		s.check(s.Engine.Configure(t.Context(), "mail", settings))
		want, fields := must(s.Engine.Queue(t.Context(), "mail")), formFields(v.get(path))
		s.check(s.Engine.Configure(t.Context(), "mail", pawl.Settings{Concurrency: 1}))
		v.post(path, fields...).leadsTo(queuesPath + "/mail")
		if got := must(s.Engine.Queue(t.Context(), "mail")); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	for field, text := range map[string]string{"lease": "1ms", "timeout": "soon", "rate": "1/1ms", "concurrency": "1.5", "retry.factor": "NaN", "dead_to": "mail"} {
		v.post(path, field, text).is(http.StatusUnprocessableEntity, `id="`+field+`-note"><strong class="fault"`, `value="`+text+`"`)
	}
}

func TestSchedules(t *testing.T) {
	s := onSQLite(t)
	v, create := s.admin(), schedulesPath+"/_new"
	good := []string{"name", "new", "cron", "@every 90s", "queue", "mail", "payload", "{\r\n\"n\": 12345678901234567890}"}
	for field, text := range map[string]string{
		"name": "pawl.own", "cron": "0 0 0 30 2 ?", "timezone": "Mars", "queue": "", "priority": "101",
		"payload": strings.Repeat("[", 1001) + strings.Repeat("]", 1001),
	} {
		v.post(create, append(good, field, text)...).is(http.StatusUnprocessableEntity, `id="`+field+`-note"><strong class="fault"`)
	}
	v.post(create, good...).leadsTo(schedulesPath)
	v.post(create, append(good, "cron", "@daily")...).is(http.StatusUnprocessableEntity, "name is taken")
	stored := must(s.Engine.Schedule(t.Context(), "new"))
	if stored.Cron != "@every 90s" || !bytes.Equal(stored.Payload, []byte("{\n\"n\": 12345678901234567890}")) {
		t.Errorf("got %+v", stored)
	}
	s.pass(30 * time.Second)
	v.get(schedulesPath+"/new").is(http.StatusOK, stored.Next[0].Format(time.DateTime), stored.Next[4].Format(time.DateTime))
	v.get(schedulesPath+"/new/delete").is(http.StatusOK, "Delete the schedule new?")
	v.post(schedulesPath + "/new/delete").leadsTo(schedulesPath)
	v.get(schedulesPath).is(http.StatusOK, "Deleted.", "No schedules yet")
	v.get(schedulesPath).lacks("Deleted.")
}

func TestKeysAndTheLog(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, database string) {
		s := newSite(t, database)
		v := s.admin()
		secret := v.post(keysPath, "name", "ana", "access", "admin").is(http.StatusOK).find(`>(pawl_\w+)<`)
		v.post(keysPath, "name", "ana", "access", "read").is(http.StatusUnprocessableEntity, "name is taken")
		v.post(keysPath, "name", "bot", "access", "custom", "scopes", "work:mail, fly").is(http.StatusUnprocessableEntity, "must be one of")
		v.get(keysPath).is(http.StatusOK, "ana").lacks(secret)

		id, ana := s.kill("mail", "full", 3)[0], s.signedIn(secret)
		ana.post(fmt.Sprint(jobsPath, "/", id, "/cancel")).is(http.StatusSeeOther)
		ana.send(http.MethodPost, "/v1/queues/mail/redrive", "", "Authorization", "Bearer "+secret).is(http.StatusOK)
		v.get(logPath+"?by=ana").is(http.StatusOK, "Discard job", "Retry jobs", "2 jobs").lacks("Create key")
		v.get(logPath+"?target=ana").is(http.StatusOK, "Create key").lacks("Discard job")

		v.post(keysPath + "/ana/revoke").leadsTo(keysPath)
		ana.get(Root).leadsTo(signInPath)
	})
}

func TestReferenceHasEveryOperation(t *testing.T) {
	v := onSQLite(t).admin()
	page := v.get(referencePath).is(http.StatusOK, "jobs[].queue", "retry.attempts", "enqueue:{queue}").lacks("<code>deliver</code>", "https://")
	ids := regexp.MustCompile(`"operationId":"(\w+)"`).FindAllStringSubmatch(v.get(referencePath+"/openapi.json").body, -1)
	if len(ids) < 30 {
		t.Errorf("the document has %d operations", len(ids))
	}
	for _, id := range ids {
		page.is(http.StatusOK, `class="operation" id="`+id[1]+`"`)
	}
}
