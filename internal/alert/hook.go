package alert

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/webhook"
)

// hookBatch is the most alerts in a webhook's message. The rest follow in others.
const hookBatch = 100

// hook sends every alert, as data, to a program.
type hook struct {
	writer
	sender *webhook.Sender
}

type hookMessage struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Text is for a receiver that passes it on to a chat.
	Text   string        `json:"text"`
	Alerts []LoggedAlert `json:"alerts"`
}

func newHook(w writer) (*hook, error) {
	sender, err := webhook.New(w.URL, w.Secret, sendTimeout)
	return &hook{w, sender}, err
}

func (h *hook) close() { h.sender.Close() }

func (h *hook) send(ctx context.Context, p *progress, last int64, save func() error) (int64, error) {
	offered := p.offeredThrough > p.sentThrough
	if offered {
		last = p.offeredThrough
	}
	rows, err := logRows.Select(ctx, h.store, "WHERE id > ? AND id <= ? ORDER BY id LIMIT ?", p.sentThrough, last, hookBatch)
	if err != nil || len(rows) == 0 {
		return last, err
	}
	newest := rows[len(rows)-1]
	if !offered {
		// A receiver drops repeats by their id, so an id must never gain alerts.
		p.offeredThrough, p.messageID = newest.id, "alert_"+rand.Text()
		if err := save(); err != nil {
			return 0, err
		}
	}
	message, lines := hookMessage{Type: "pawl.alerts", Timestamp: timeOf(newest.at)}, []string{h.heading()}
	for _, row := range rows {
		record := h.record(row, h.Language)
		message.Alerts, lines = append(message.Alerts, record), append(lines, "• "+inert(record.Title)+" "+record.URL)
	}
	message.Text = strings.Join(lines, "\n")
	body, err := json.Marshal(message)
	if err == nil {
		_, err = h.sender.Send(ctx, p.messageID, body, nil)
	}
	if failed, ok := errors.AsType[*webhook.Error](err); ok {
		wait := outageWait
		if failed.Status/100 == 4 {
			wait = refusalWait
		}
		return 0, &failure{failed.Error(), max(wait, failed.RetryAfter)}
	}
	return newest.id, err
}
