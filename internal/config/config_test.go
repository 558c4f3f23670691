package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
)

func load(t *testing.T, text string, overrides Overrides) (*Config, error) {
	t.Helper()
	overrides.File = filepath.Join(t.TempDir(), "pawl.yaml")
	if err := os.WriteFile(overrides.File, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(overrides)
}

func mustLoad(t *testing.T, text string, overrides Overrides) *Config {
	t.Helper()
	c, err := load(t, text, overrides)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestDefaults(t *testing.T) {
	for _, text := range []string{"", "\uFEFF", "# nothing\r\n", "---\n", "queues:\nschedules:\nmigrate:\ntls:\n"} {
		c := mustLoad(t, text, Overrides{})
		if c.Listen != "127.0.0.1:7295" || c.Database != sqliteAt(filepath.Join("pawl-data", "pawl.db")) || !c.Migrate || c.TLS != nil {
			t.Errorf("%q gave %+v", text, c)
		}
	}
	if _, err := Load(Overrides{File: filepath.Join(t.TempDir(), "missing.yaml")}); err == nil {
		t.Error("a named file that is missing was accepted")
	}
}

func TestEverySection(t *testing.T) {
	t.Setenv("SECRET", "a\"b\nlisten: evil:1 # ${N}")
	t.Setenv("N", "8")
	text := "\uFEFF" + strings.ReplaceAll(`database: sqlite:data/jobs.db
listen: ":9000"  # ${UNSET} in a comment is not read
migrate: false
tls: {cert: cert.pem, key: key.pem}
public: {listen: ":8080", url: "https://example.com", workers: true}
timezone: Asia/Shanghai
queues:
  mail: &base
    retry: [1m, 5m]
    concurrency: ${N}
    rate: 100/s
    dead_to: sms
    deliver: {webhook: {url: "http://app/hooks/${N}", secret: "${SECRET}", timeout: 5s}}
  push:
    <<: *base
    retry: {attempts: 10, factor: 1.5}
    deliver: {webhook: {url: "http://app/", secret: 12345678901234567890123}}
  sms:
schedules:
  nightly:
    cron: 0 0 2 * * ?
    queue: mail
    payload:
      big: 123456789012345678901234567890
      rest: [1e400, 1.10, -0, 007, "12", '13', true, ~, no, 2030-01-02, "${N}", "$${N}", "<é>\0"]
      text: |
        two
        lines
`, "\n", "\r\n")
	c := mustLoad(t, text, Overrides{})
	dir, mail, push := filepath.Dir(c.File), c.Queues["mail"], c.Queues["push"]
	for _, pair := range [][2]any{
		{c.Database, sqliteAt(filepath.Join(dir, "data", "jobs.db"))},
		{c.Listen, ":9000"},
		{c.Migrate, false},
		{*c.TLS, TLS{filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")}},
		{fmt.Sprintln(c.Public.Listen, c.Public.URL, c.Public.Workers), ":8080 https://example.com true\n"},
		{*mail.Deliver.Webhook, Webhook{"http://app/hooks/8", os.Getenv("SECRET"), pawl.Duration(5 * time.Second)}},
		{fmt.Sprint(mail.Retry.Gaps, mail.Concurrency, mail.Rate), "[1m 5m] 8 100/s"},
		{fmt.Sprint(push.Retry.Gaps, push.Retry.Attempts, push.Retry.Factor, push.Rate), "[] 10 1.5 100/s"},
		{push.Deliver.Webhook.Secret, "12345678901234567890123"},
		{fmt.Sprint(c.QueueNames()), "[sms mail push]"},
		{string(c.Schedules["nightly"].Payload), `{"big":123456789012345678901234567890,` +
			`"rest":[1e400,1.10,-0,"007","12","13",true,null,"no","2030-01-02","8","${N}","<é>\u0000"],"text":"two\nlines\n"}`},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %v, want %v", pair[0], pair[1])
		}
	}
	if c = mustLoad(t, text, Overrides{Listen: ":1", Database: "sqlite:here.db"}); c.Listen != ":1" || c.Database != "sqlite:here.db" {
		t.Errorf("with overrides: %+v", c)
	}
}

func TestErrorsNameTheLineAndNoSecret(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	const hook = "queues:\n  q:\n    deliver:\n      webhook: "
	for text, want := range map[string]string{
		"listen: :1\nreddis: redis://:hunter2@cache":     "line 2: reddis is unknown: expected one of database,",
		"redis: redis://user:hunter2/x@cache":            "line 1: redis is not usable",
		"locks:\n  store: redis":                         "line 2: locks.store is redis, so",
		"locks: {store: etcd}":                           "line 1: locks.store must be sql or redis",
		"queues:\n  a.b:\n    lease: 1s\n    retries: 3": "line 4: queues.a.b.retries is unknown",
		"queues:\n  q:\n    retry:\n    - 1m\n    - x":   `line 5: queues.q.retry[1] "x" is not a duration`,
		"queues:\n  q:\n    lease: 1ms":                  "line 3: queues.q.lease must be from 100ms to 24h",
		"queues:\n  q:\n    lease: 15":                   "line 3: queues.q.lease must be a duration",
		"queues:\n  q:\n    lease: ${SECRET}":            "line 3: queues.q.lease (from the environment) is not a duration",
		"queues:\n  q:\n    concurrency: ${SECRET}":      "line 3: queues.q.concurrency must be a whole number",
		"queues:\n  q:\n    rate: 1/1ms":                 "line 3: queues.q.rate's period must be",
		"queues:\n  pawl.q: {}":                          "line 2: queues.pawl.q must not begin with",
		"queues:\n  a b: {}":                             "line 2: queues.a b must be 1 to 128 letters",
		"queues:\n  a: {dead_to: b}\n  b: {dead_to: a}":  "line 2: queues.a.dead_to must not lead round in a ring",
		"queues: [a]":                                  "line 1: queues must be an object",
		"queues:\n  q: {deliver: {}}":                  "line 2: queues.q.deliver must name exactly one of webhook, rabbitmq",
		hook + "{url: 'ftp://u:hunter2@h', secret: s}": "line 4: queues.q.deliver.webhook.url must be a valid http",
		hook + "{url: 'http://h'}":                     "line 4: queues.q.deliver.webhook.secret must not be empty",
		hook + "{url: 'http://h', secret: '${UNSET}'}": "line 4: queues.q.deliver.webhook.secret needs the environment variable UNSET",
		hook + "{url: 'http://h', secrit:hunter2}":     "line 4: ",
		hook + "{url: 'http://h', secret: ${SECRET}}":  `write "${NAME}" in quotes`,
		"queues:\n\tq: {}":                             "indent with spaces",
		"listen:\u00a0:80\ngrace: 1s":                  "a plain colon and plain spaces",
		"grace: 1s\ntimezone：UTC":                      "a plain colon and plain spaces",
		"database: postgres:db":                        "line 1: database must be postgres://",
		hook + "\n        secret: *hunter2":            "line 5: an alias must follow",
		hook + "\n        secret: !hunter2 x":          "line 5: queues.q.deliver.webhook.secret uses a YAML tag",
		hook + "\n        secret: |hunter2":            "line 5: ",
		hook + "\n        secret: 'hunter2":            "line 5: ",
		"\nschedules:\n  s: {cron: daily, queue: q}":   "line 3: schedules.s.cron is not valid",
		"schedules:\n  s: {cron: '@daily'}":            "line 2: schedules.s.queue is required",
		"schedules:\n  s:\n    payload: &a [*a]":       "line 3: an alias must follow the end of its anchor",
		"\ndatabase: oracle://u:hunter2@db":            "line 2: database must be postgres://",
		"database: postgres://u:hunter2@db\nlisten: [": "line 2: ",
		"listen: :1\nlisten: :2":                       "line 2: ",
		"listen: 7295":                                 "line 1: listen must be a host and a port",
		"migrate: never":                               "line 1: migrate must be true or false",
		"timezone: Mars/Olympus":                       "line 1: timezone is not valid",
		"tls: {cert: a.pem}":                           "line 1: tls needs both",
		"public: {workers: true}":                      "line 1: public.workers needs public.listen",
		"listen: :1\n---\nlisten: :2":                  "line 3: the file must hold one YAML document",
		"hunter2":                                      "line 1: the file must be a mapping",
		"\xff\xfel\x00":                                "must be saved as UTF-8",
	} {
		if _, err := load(t, text, Overrides{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestDatabasePrintsNoCredentials(t *testing.T) {
	for url, want := range map[Database]string{
		"postgres://app:hunter2@db:5432/shop?password=hunter2": "postgres://db:5432/shop",
		"postgres://app:12/hunter2@db/shop":                    "postgres",
		"mysql://app:hunter2#@db/shop":                         "mysql",
		"postgres:host=db password=hunter2":                    "postgres://",
	} {
		if url.String() != want {
			t.Errorf("got %v, want %s", url, want)
		}
	}
}

func TestServersThatStartAtOnceAgreeOnASecret(t *testing.T) {
	dir, secrets := DataDir(filepath.Join(t.TempDir(), "data")), make([]string, 8)
	var servers sync.WaitGroup
	for i := range secrets {
		servers.Go(func() { secrets[i], _ = dir.EnsureSecret(AdminKeyFile, fmt.Sprint("secret", i)) })
	}
	servers.Wait()
	files, _ := os.ReadDir(string(dir))
	if agreed := slices.Compact(secrets); len(agreed) != 1 || agreed[0] == "" || len(files) != 1 {
		t.Errorf("secrets %q, files %v", agreed, files)
	}
}
