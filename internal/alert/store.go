package alert

import (
	"context"
	"embed"
	"time"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
)

//go:embed migrations/*.sql
var migrations embed.FS

var tables = schema.Define("alert", migrations)

// alertRow is an alert in the inbox or in the log. Times are Unix milliseconds.
type alertRow struct {
	id, at int64
	// number counts the jobs that an alert about a queue concerns.
	number                          int64
	kind                            string
	subject, path, english, chinese query.Raw
	// Only the inbox has these.
	key        query.Raw
	quietUntil int64
}

const alertColumns = "at, number, kind, subject, path, english, chinese"

func (r *alertRow) fields(first ...any) []any {
	return append(first, &r.at, &r.number, &r.kind, &r.subject, &r.path, &r.english, &r.chinese)
}

var (
	newInboxRows = query.NewTable("pawl_alert_inbox", "alert_key, quiet_until, "+alertColumns,
		func(r *alertRow) []any { return r.fields(&r.key, &r.quietUntil) })
	inboxRows = query.NewTable("pawl_alert_inbox", "id, alert_key, quiet_until, "+alertColumns,
		func(r *alertRow) []any { return r.fields(&r.id, &r.key, &r.quietUntil) })
	newLogRows = query.NewTable("pawl_alerts", alertColumns, func(r *alertRow) []any { return r.fields() })
	logRows    = query.NewTable("pawl_alerts", "id, "+alertColumns, func(r *alertRow) []any { return r.fields(&r.id) })
	keyRows    = query.NewTable("pawl_alert_keys", "name, quiet_until", func(r *alertRow) []any { return []any{&r.key, &r.quietUntil} })
)

// queueRow is what the watch remembers of a queue.
type queueRow struct {
	queue string
	// deaths is the queue's total, as far as it has been told of.
	deaths int64
	// toldDead and toldBehind are when the last alerts were raised. toldBehind is 0 once it has caught up.
	toldDead, toldBehind int64
	paused, resumedAt    int64
}

var queueRows = query.NewTable("pawl_alert_queues", "queue, deaths, told_dead, told_behind, paused, resumed_at",
	func(r *queueRow) []any {
		return []any{&r.queue, &r.deaths, &r.toldDead, &r.toldBehind, &r.paused, &r.resumedAt}
	})

// progress is how a destination is getting on. Once it exists, only that destination's job writes it.
type progress struct {
	name        string
	sentThrough int64
	// offeredThrough and messageID fix a webhook's message, so that every attempt is the same.
	offeredThrough int64
	messageID      string
	// bare is 1 after a robot has refused a digest for its content.
	bare int64
	// failures are those since the last success.
	messages, failures    int64
	succeededAt, failedAt int64
	lastError             query.Raw
}

var progressRows = query.NewTable("pawl_alert_destinations",
	"name, sent_through, offered_through, bare, messages, failures, succeeded_at, failed_at, message_id, last_error",
	func(p *progress) []any {
		return []any{&p.name, &p.sentThrough, &p.offeredThrough, &p.bare, &p.messages, &p.failures, &p.succeededAt, &p.failedAt, &p.messageID, &p.lastError}
	})

func readProgress(ctx context.Context, on query.On) (map[string]progress, error) {
	rows, err := progressRows.Select(ctx, on, "")
	all := make(map[string]progress, len(rows))
	for _, row := range rows {
		all[row.name] = row
	}
	return all, err
}

func lastLogged(ctx context.Context, on query.On) (int64, error) {
	return query.Value[int64](ctx, on, "SELECT MAX(id) FROM pawl_alerts")
}

// timeOf returns the zero time for 0.
func timeOf(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}
