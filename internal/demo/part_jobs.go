package demo

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/sim"
)

func init() { register(func() part { return new(jobs) }) }

// jobs is work for workers over HTTP: thumbnails with delays and priorities,
// ledger entries in order for each account, reports on a schedule, and exports
// that nobody works.
type jobs struct {
	thumbnails, ledger, reports, exports *queue
	images, bank, archive                sim.Journal
}

type thumbnail struct {
	Image string `json:"image"`
	Width int    `json:"width"`
}

type entry struct {
	Account string `json:"account"`
	Fen     int    `json:"fen"`
}

const reportSchedule = "sales-report"

func (p *jobs) prepare(s *stage) error {
	const brisk = "lease: 2s, retry: {first: 300ms, max: 2s}"
	p.thumbnails = s.queue("thumbnails", brisk+", concurrency: 4")
	p.ledger = s.queue("ledger", brisk)
	p.reports = s.queue("reports", brisk)
	p.exports = s.queue("exports", "timeout: 10m")
	s.configure("schedules", `%s: {cron: "*/2 * * * * ?", queue: reports, payload: {report: sales}}`, reportSchedule)
	return nil
}

func (p *jobs) play(s *stage) {
	s.send(100*time.Millisecond, func(n int) error {
		var job api.NewJob
		switch n % 10 {
		case 1:
			job.Priority = 10
		case 2:
			job.Delay = pawl.Duration(about(2 * time.Second))
		}
		return p.thumbnails.enqueue(fmt.Sprint("photo-", n), thumbnail{fmt.Sprintf("uploads/%d.jpg", n), 320}, job)
	})
	p.thumbnails.workers(4, 150*time.Millisecond, "the image store reset the connection", &p.images)

	s.send(150*time.Millisecond, func(n int) error {
		account := anyOf("account-1", "account-2", "account-3", "account-4")
		return p.ledger.enqueue(fmt.Sprint(account, "/", n), entry{account, 100 + n*37%9900}, api.NewJob{Group: input.Exact(account)})
	})
	p.ledger.workers(3, 60*time.Millisecond, "the bank's gateway is busy", &p.bank)

	p.reports.workers(1, 300*time.Millisecond, "the warehouse timed out", &p.archive)
	s.whileSettling(func() error {
		if err := s.call(http.MethodDelete, client.Path("schedules", reportSchedule), nil, nil); client.Status(err) != http.StatusNotFound {
			return err
		}
		return nil
	})

	s.send(time.Minute, func(n int) error {
		return p.exports.enqueue(fmt.Sprint("export-", n), anyOf("orders.csv", "refunds.csv"), api.NewJob{})
	})
}

func (p *jobs) count(ctx context.Context, _ *stage) ([]line, error) {
	thumbnails, err1 := p.thumbnails.count(ctx, "thumbnails, some delayed", &p.images)
	ledger, err2 := p.ledger.count(ctx, "ledger entries, in groups", &p.bank)
	checkOrder(&ledger, p.bank.Effects())
	reports, err3 := p.countReports(ctx)
	exports, err4 := p.countExports(ctx)
	return []line{thumbnails, ledger, reports, exports}, cmp.Or(err1, err2, err3, err4)
}

// checkOrder takes effects named "group/n", where n rose as they were sent.
func checkOrder(l *line, effects []string) {
	latest := map[string]int{}
	for _, effect := range effects {
		group, number, _ := strings.Cut(effect, "/")
		n, err := strconv.Atoi(number)
		if err != nil {
			continue
		}
		if n < latest[group] {
			l.fault("%s took effect after %s/%d", effect, group, latest[group])
		}
		latest[group] = n
	}
}

// countReports takes the ticks from the database, since a visitor may change the schedule.
func (p *jobs) countReports(ctx context.Context) (line, error) {
	records, failures, err := p.reports.records(ctx)
	var ticks []string
	for _, r := range records {
		if r.subject != "" {
			ticks = append(ticks, r.subject)
		}
	}
	slices.Sort(ticks)
	l := reconcile("reports, on a schedule", slices.Compact(ticks), records, p.archive.Effects())
	l.failures = failures
	return l, err
}

// countExports has no simulator to ask: a visitor may work them, with anything.
func (p *jobs) countExports(ctx context.Context) (line, error) {
	sent, repeats := p.exports.sent()
	records, failures, err := p.exports.records(ctx)
	var done []string
	for _, r := range records {
		if r.state == pawl.Done {
			done = append(done, r.subject)
		}
	}
	l := reconcile("exports, with no worker", sent, records, done)
	l.repeats, l.failures, l.held, l.pending = repeats, failures, l.held+l.pending, 0
	return l, err
}
