package alert

import (
	"context"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// ErrNoDestination is returned by [Service.SendTest] when none is configured.
var ErrNoDestination = errors.New("no destination is configured: add one under alerts in the configuration file")

// LoggedAlert is an alert in the log, in one language.
type LoggedAlert struct {
	ID      string    `json:"id"`
	Kind    Kind      `json:"kind"`
	Subject string    `json:"subject"`
	Count   int64     `json:"count,omitempty" doc:"The new dead letters, or the ready jobs of a queue that is behind."`
	Title   string    `json:"title"`
	Text    string    `json:"text"`
	URL     string    `json:"url"`
	At      time.Time `json:"raised_at"`
	// Path is URL within the console, or empty if the alert has no page of its own.
	Path string `json:"-"`
}

func (s *Service) record(r alertRow, language Language) LoggedAlert {
	return LoggedAlert{
		ID: strconv.FormatInt(r.id, 10), Kind: Kind(r.kind), Subject: string(r.subject), Count: r.number,
		Title: r.headline(language), Text: r.text(language), URL: s.link(r), At: timeOf(r.at), Path: string(r.path),
	}
}

// Recent returns a page of the log, newest first, and the cursor of the next, if there is one.
func (s *Service) Recent(ctx context.Context, language Language, page pawl.Page) (records []LoggedAlert, next string, err error) {
	if s == nil {
		return nil, "", nil
	}
	before := int64(math.MaxInt64)
	if page.Cursor != "" {
		if before, err = strconv.ParseInt(page.Cursor, 10, 64); err != nil {
			return nil, "", input.Invalid("cursor", "must be the next of an earlier page")
		}
	}
	if page.Limit < 1 || page.Limit > pawl.MaxBatch {
		return nil, "", input.Invalid("limit", "must be from 1 to %d", pawl.MaxBatch)
	}
	rows, err := logRows.Select(ctx, s.store, "WHERE id < ? ORDER BY id DESC LIMIT ?", before, page.Limit+1)
	records = slice.Map(rows, func(r alertRow) LoggedAlert { return s.record(r, language) })
	if len(records) > page.Limit {
		records, next = records[:page.Limit], records[page.Limit-1].ID
	}
	return records, next, err
}

// DestinationStatus is how a destination is getting on, on all nodes. It holds no credential.
type DestinationStatus struct {
	Name        string    `json:"name"`
	Type        string    `json:"type" enum:"dingtalk,feishu,wecom,webhook"`
	Language    Language  `json:"language"`
	Queue       string    `json:"queue" doc:"Pause it to hold this destination's alerts back."`
	Pending     int64     `json:"pending" doc:"Alerts that it has not yet been sent."`
	Messages    int64     `json:"messages" doc:"Messages that it has taken."`
	Failures    int64     `json:"failures" doc:"Failed attempts since its last success."`
	SucceededAt time.Time `json:"last_success_at,omitzero"`
	FailedAt    time.Time `json:"last_error_at,omitzero"`
	LastError   string    `json:"last_error,omitempty"`
}

// Destinations returns the status of each, in the configuration's order.
func (s *Service) Destinations(ctx context.Context) (statuses []DestinationStatus, err error) {
	if !s.Enabled() {
		return nil, nil
	}
	all, err := readProgress(ctx, s.store)
	if err != nil {
		return nil, err
	}
	for _, o := range s.outlets {
		p, known := all[o.Name]
		if !known {
			p.sentThrough = math.MaxInt64
		}
		// One statement, so that an alert on its way from the inbox to the log counts once.
		pending, err := query.Value[int64](ctx, s.store,
			"SELECT (SELECT COUNT(*) FROM pawl_alert_inbox) + (SELECT COUNT(*) FROM pawl_alerts WHERE id > ?)", p.sentThrough)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, DestinationStatus{
			Name: o.Name, Type: o.Type, Language: o.Language, Queue: o.queue.Name(), Pending: pending, Messages: p.messages, Failures: p.failures,
			SucceededAt: timeOf(p.succeededAt), FailedAt: timeOf(p.failedAt), LastError: string(p.lastError),
		})
	}
	return statuses, nil
}

// Address is what links to the console begin with.
func (s *Service) Address() string { return s.address }

// SendTest raises a test alert in someone's name, and says when. It goes the way
// of any other, so it keeps to the robots' rates.
func (s *Service) SendTest(ctx context.Context, by string) (time.Time, error) {
	if !s.Enabled() {
		return time.Time{}, ErrNoDestination
	}
	a, now := Alert{Kind: Test, Subject: by}, timeOf(s.store.Now().UnixMilli())
	a.add(testText)
	if err := s.Raise(ctx, a); err != nil {
		return time.Time{}, err
	}
	return now, s.watch.Wake(ctx)
}
