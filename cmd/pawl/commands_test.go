//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testdb"
)

func TestOperatorCommands(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	contains(t, u.fails("jobs"), "no Pawl server is running")
	n := u.serve()
	for _, step := range [][2]string{
		{`jobs enqueue mail {"n":12345678901234567890} --job-key k --priority -5`, "Job 1 is ready."},
		{`jobs enqueue mail {"n":12345678901234567890} --job-key k`, "Nothing new was stored."},
		{"jobs enqueue mail \"\u009b2J\" --delay 1h --job-key \x1b[2J", "Job 2 is waiting."},
		{"jobs", `\x1b[2J`},
		{"jobs show 2 --json", `"\u009b2J"`},
		{"jobs --json --job-key k --since 1h", "12345678901234567890"},
		{"jobs show 1", "priority  -5"},
		{"jobs retry 2", "Job 2 is ready."},
		{"jobs cancel 2", "Job 2 is cancelled."},
		{"queues set mail --retry 1m,5m --rate 10/s", "[1m 5m]"},
		{`queues set mail --retry {"attempts":3}`, "10/s"},
		{"queues pause mail", "Queue mail is paused."},
		{"queues", "mail   paused"},
		{"queues resume mail --json", `"paused": false`},
		{"queues discard mail --state ready", "Discarded 1 job."},
		{"schedules set nightly --cron @daily --queue mail", "next runs at"},
		{"schedules --json", `"name": "nightly"`},
		{"schedules delete nightly", "Deleted"},
		{"keys create shop --scope read --scope enqueue:*", "pawl_"},
		{"keys", "read enqueue:*"},
		{"keys revoke shop --json", "{}"},
		{"version", "pawl "},
	} {
		printed := u.pawl(strings.Fields(step[0])...)
		contains(t, printed, step[1])
		lacks(t, printed, "\x1b", "\u009b")
		if strings.Contains(step[0], "--json") && !json.Valid([]byte(printed)) {
			t.Errorf("%s printed %s", step[0], printed)
		}
	}
	contains(t, u.fails("jobs", "show", "99"), "job 99: not found")
	contains(t, u.fails("jobs", "enqueue", "mail", "1", "--job-key", "\xff"), "valid UTF-8")
	contains(t, u.fails("queues", "discard", "mail", "--job-key", ""), "not empty")
	contains(t, u.fails("jobs", "enqueue", "mail", "1", "--key", "order-1"), "--job-key")
	contains(t, newUser(t, "PAWL_URL="+n.url, "PAWL_KEY="+n.key).pawl("queues"), "mail")
	n.kill()
	contains(t, u.fails("queues"), "no Pawl server is running at "+n.url)
}

func TestCheckReachesServicesAndCreatesNothing(t *testing.T) {
	t.Parallel()
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the webhook was called") }))
	defer endpoint.Close()
	u := newUser(t)
	u.write("pawl.yaml", fmt.Sprintf("queues: {q: {deliver: {webhook: {url: %q, secret: s}}}}", endpoint.URL+"/hunter2"))
	contains(t, u.pawl("check"), "will be created", "takes connections")
	if files, _ := os.ReadDir(u.dir); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
	endpoint.Close()
	closed := endpoint.Listener.Addr().String()
	for _, scheme := range []string{"postgres", "mysql"} {
		database := scheme + "://app:hunter2@" + closed + "/shop"
		printed := u.fails("check", "--database", database)
		contains(t, printed, "FAIL  database", "FAIL  webhook of q")
		lacks(t, printed+u.fails("serve", "--database", database), "hunter2")
		contains(t, u.pawl("migrate", "--print", "--database", database), "pawl_jobs", "pawl_api_keys")
	}
	u.write("pawl.yaml", "\nqueus: {}")
	contains(t, u.fails("check"), "pawl.yaml, line 2: queus is unknown")
}

func TestADatabaseThatOthersAdminister(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, database string) {
		u := newUser(t, "PAWL_DATABASE="+database)
		u.write("pawl.yaml", "migrate: false")
		contains(t, u.fails("serve"), "pawl migrate")
		contains(t, u.fails("check"), "pawl migrate")
		store := testdb.Open(t, database)
		for statement := range strings.SplitSeq(strings.TrimSuffix(u.pawl("migrate", "--print"), ";\n\n"), ";\n\n") {
			_, err := store.ExecContext(t.Context(), statement)
			must(t, err)
		}
		contains(t, u.pawl("check"), "its tables are current")
		u.serve().enqueue("q", "1")
	})
}

func TestMigrate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("pawl.yaml", "migrate: false")
	u.pawl("migrate")
	contains(t, u.pawl("check"), "its tables are current")
}
