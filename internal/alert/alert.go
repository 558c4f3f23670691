// Package alert tells people of trouble, through chat robots and webhooks.
//
// Any service may import it and call [Service.Raise]. That only appends a row
// to an inbox. One job, the watch, moves the inbox into the log, drops repeats,
// and adds what it sees in the queues. Each destination has a queue of its own,
// whose job sends whatever the log has gained as one digest.
package alert

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

// Kind is what sort of trouble an alert is about. It gives the alert its title.
type Kind string

// The kinds of alert.
const (
	DeadLetters       Kind = "dead_letters"
	QueueBehind       Kind = "queue_behind"
	QueueCaughtUp     Kind = "queue_caught_up"
	OrderNeedsPerson  Kind = "order_needs_person"
	LowStock          Kind = "low_stock"
	BrokenKey         Kind = "broken_key"
	CertificateExpiry Kind = "certificate_expiry"
	Broker            Kind = "broker"
	EventSink         Kind = "event_sink"
	WeChat            Kind = "wechat"
	Test              Kind = "test"
)

// Alert is one piece of trouble. Its text leaves the building, so it must hold
// no secret and no payload. Long text is cut, and a URL in it is cut to its host.
type Alert struct {
	Kind Kind
	// Subject names the thing in trouble, such as an order's id, a pool or a file.
	Subject string
	// Text says, in an English sentence or two, what happened and what to do.
	Text string
	// Chinese is Text in Chinese. If it is empty, Text serves for both.
	Chinese string
	// Path is the console's page about it, escaped, such as "/console/orders/42". It may be empty.
	Path string
	// Key, unless it is empty, names the trouble: after this alert, others of
	// its Kind with this Key are dropped for as long as Quiet, on every node.
	Key string
	// Quiet is a day if it is zero.
	Quiet time.Duration
}

// These are in bytes.
const (
	maxSubject = 200
	maxText    = 700
)

var consolePath = regexp.MustCompile(`^/console/[\w./?=&%:+~-]{0,400}$`)

// Raise stores an alert, which then reaches every destination within a minute.
// It makes no outside call. It does nothing if s is nil or has no destination,
// and only one read if the alert's key is still quiet.
func (s *Service) Raise(ctx context.Context, a Alert) error {
	if !s.Enabled() {
		return nil
	}
	return s.raise(ctx, s.store, a)
}

// RaiseTx is like [Service.Raise] in a transaction on the engine's database: the
// alert exists if, and once, that commits. It waits for no other transaction's locks.
func (s *Service) RaiseTx(ctx context.Context, tx *db.Tx, a Alert) error {
	if !s.Enabled() {
		return nil
	}
	return s.raise(ctx, tx, a)
}

func (s *Service) raise(ctx context.Context, on query.On, a Alert) error {
	row := s.rowOf(a)
	if a.Key != "" {
		until, err := query.Value[int64](ctx, on, "SELECT quiet_until FROM pawl_alert_keys {primary} WHERE name = ?", row.key)
		if err != nil {
			return fmt.Errorf("raise an alert: %w", err)
		}
		if until > row.at {
			return nil
		}
	}
	if err := newInboxRows.Insert(ctx, on, []alertRow{row}); err != nil {
		return fmt.Errorf("raise an alert: %w", err)
	}
	return nil
}

func (s *Service) rowOf(a Alert) alertRow {
	now := s.store.Now()
	row := alertRow{
		at: now.UnixMilli(), kind: string(a.Kind), subject: query.Raw(oneLine(a.Subject, maxSubject)),
		english: query.Raw(oneLine(hideURLs(a.Text), maxText)), chinese: query.Raw(oneLine(hideURLs(a.Chinese), maxText)),
	}
	if consolePath.MatchString(a.Path) {
		row.path = query.Raw(a.Path)
	}
	if a.Key != "" {
		digest := sha256.Sum256([]byte(string(a.Kind) + "\x00" + a.Key))
		row.key, row.quietUntil = query.Raw(digest[:]), now.Add(cmp.Or(a.Quiet, 24*time.Hour)).UnixMilli()
	}
	return row
}
