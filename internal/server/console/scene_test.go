package console

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/server/operator"
)

// scene is a small shop's day, with something on every page.
type scene struct {
	*site
	random *rand.Rand
	serial int
	// dead has failed several times, and retrying waits for its next attempt.
	dead, retrying pawl.ID
}

func (s *scene) orders(queue string, n int) []pawl.Request {
	all := make([]pawl.Request, n)
	for i := range all {
		s.serial++
		all[i] = pawl.Request{Queue: queue, Key: fmt.Sprint("order-", 48000+s.serial), Payload: fmt.Appendf(nil,
			`{"order_id":%d,"sku":"topup-100","amount":%d,"note":"\u8bdd\u8d39\u5145\u503c","buyer":{"email":"buyer%d@example.com","tags":["new"],"coupon":null}}`,
			9007199254740993+s.serial*2, 990+s.random.IntN(9000), s.serial)}
	}
	return all
}

// trade runs about n jobs, and fails the first few.
func (s *scene) trade(n, failures int) {
	for queue, share := range map[string]int{"mail": n / 2, "orders.fulfil": n / 3, "thumbnails": n / 6} {
		s.enqueue(s.orders(queue, share+1)...)
	}
	s.shift.Add(int64(time.Duration(30+s.random.IntN(60)+failures*25) * time.Millisecond))
	for _, queue := range []string{"mail", "orders.fulfil", "thumbnails"} {
		s.work(queue, "worker-1:4120", pawl.MaxBatch, func(i int) error {
			if queue == "mail" && i < failures {
				return pawl.RetryIn(0, errors.New("smtp: 421 try again later"))
			}
			return nil
		})
	}
	s.work("mail", "worker-2:3877", pawl.MaxBatch, always(nil))
}

func setScene(base *site) *scene {
	s, ctx := &scene{site: base, random: rand.New(rand.NewPCG(1, 2))}, base.t.Context()
	desk := s.Desk.As
	// Pictures need a history worth charting. The checks do not.
	hours, minutes := 1, 3
	if os.Getenv("PAWL_SCREENSHOTS") != "" {
		hours, minutes = 7*24, 60
	}
	start := time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute
	s.shift.Store(-int64(start))
	gaps := []pawl.Duration{pawl.Duration(time.Second), pawl.Duration(5 * time.Second)}
	s.check(desk(operator.ConfigurationFile).Configure(ctx, "partner-sync", pawl.Settings{Retry: pawl.RetryPolicy{Gaps: []pawl.Duration{pawl.Duration(10 * time.Minute)}}}))
	s.check(desk("admin").Configure(ctx, "orders.fulfil", pawl.Settings{Retry: pawl.RetryPolicy{Gaps: gaps}, Concurrency: 800}))
	for name, scopes := range map[string][]apikey.Scope{"support": {"read"}, "on-call": {"admin"}, "shop": {"enqueue:mail", "enqueue:orders.fulfil"}} {
		_, _, err := desk("admin").CreateKey(ctx, name, scopes)
		s.check(err)
	}
	for hour := 0; hour < hours; hour += 2 {
		s.trade(int(200+150*math.Sin(float64(hour)*math.Pi/12))+s.random.IntN(40), s.random.IntN(5))
		s.pass(2 * time.Hour)
	}
	for minute := range minutes {
		s.shift.Store(-int64(time.Duration(minutes-minute-1)*time.Minute + 20*time.Second))
		failures := s.random.IntN(3) + max(0, 22-5*int(math.Abs(float64(minute-38))))
		s.trade(int(220+50*math.Sin(float64(minute)/7))+s.random.IntN(50), failures)
		s.pass(0)
		if minute == minutes-3 {
			s.enqueue(s.orders("reports", 14)...)
		}
	}
	s.troubles()
	for _, schedule := range []pawl.Schedule{
		{Name: "nightly-report", Cron: "0 0 2 * * ?", Timezone: "Asia/Shanghai", Queue: "reports", Payload: []byte(`{"report": "daily"}`)},
		{Name: "reconcile", Cron: "0 0/30 * * * ?", Queue: "orders.fulfil"},
		{Name: "weekly-digest", Cron: "0 9 * * MON", Timezone: "Europe/London", Queue: "mail", Paused: true},
	} {
		must(desk("on-call").PutSchedule(ctx, schedule))
	}
	s.run()
	return s
}

func (s *scene) troubles() {
	ctx, onCall := s.t.Context(), s.Desk.As("on-call")
	s.kill("thumbnails", "decode image: unknown format", 7)
	must(onCall.Discard(ctx, pawl.Filter{Queue: "thumbnails", Cause: "decode image: unknown format"}, nil))
	s.dead = s.enqueue(s.orders("orders.fulfil", 12)...)
	for _, cause := range []string{"provider answered 502: Bad Gateway", "call the provider: context deadline exceeded", "provider answered 402: the balance is too low"} {
		s.work("orders.fulfil", "worker-1:4120", 12, func(i int) error {
			s.shift.Add(int64(20 * time.Millisecond))
			if i > 8 {
				return errors.New("provider answered 422: 号码归属地不支持此面额")
			}
			return errors.New(cause)
		})
		s.pass(6 * time.Second)
	}
	s.check(onCall.Retry(ctx, s.dead+1))
	s.retrying = s.enqueue(s.orders("partner-sync", 6)...)
	s.work("partner-sync", "app-1:7", 6, always(errors.New("webhook is unreachable: connection refused")))
	s.enqueue(s.orders("mail", 9)...)
	must(s.Engine.Claim(ctx, "mail", pawl.ClaimOptions{Max: 8, Lease: time.Hour, Worker: "worker-2:3877"}))
	s.enqueue(s.orders("exports", 1)...)
	s.work("exports", "worker-2:3877", 1, always(nil))
	s.check(onCall.Pause(ctx, "exports"))
	s.shift.Store(0)
}

// run has the engine keep house, and list its node, until the test ends.
func (s *site) run() {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = s.Engine.Run(ctx) })
	s.t.Cleanup(func() { stop(); running.Wait() })
	eventually(s.t, "the node", func() bool { return len(must(s.Engine.Nodes(ctx))) > 0 })
}

// tour lists every page by a name for its picture.
func (s *scene) tour() [][2]string {
	bulk := must(s.Desk.Entries(s.t.Context(), operator.Search{Target: "thumbnails"}, 1))[0].ID
	return [][2]string{
		{"overview", Root}, {"week", Root + "?period=week"}, {"queues", queuesPath}, {"queue", queuesPath + "/orders.fulfil?period=day"},
		{"settings", queuesPath + "/partner-sync/settings"}, {"jobs", jobsPath}, {"jobs-dead", jobsPath + "?state=dead"},
		{"jobs-empty", jobsPath + "?key=nothing"}, {"job-dead", fmt.Sprint(jobsPath, "/", s.dead)}, {"job-waiting", fmt.Sprint(jobsPath, "/", s.retrying)},
		{"dead", deadPath}, {"bulk", bulkPath + "?do=retry&state=dead&queue=orders.fulfil&cause=provider+answered+402:+the+balance+is+too+low"},
		{"progress", fmt.Sprint(logPath, "/", bulk)}, {"schedules", schedulesPath}, {"schedule", schedulesPath + "/nightly-report"},
		{"schedule-new", schedulesPath + "/_new"}, {"nodes", nodesPath}, {"log", logPath}, {"keys", keysPath},
		{"revoke", keysPath + "/shop/revoke"}, {"api", referencePath}, {"sign-in", signInPath},
	}
}
