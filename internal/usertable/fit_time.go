package usertable

import (
	"errors"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/backend"
)

const wallClock = "2006-01-02 15:04:05.999999"

// timeLayouts are read in the table's zone unless they name another. Any may have a fraction of a second.
var timeLayouts = []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", time.DateOnly}

func (d Datum) instant(zone *time.Location) (time.Time, bool) {
	if d.Form == Instant {
		return d.Time.In(zone), true
	}
	// In a string, a short number is likelier a date, such as 20260102.
	if millis, ok := plainInteger(d.Text); ok && (d.Form == Number || len(d.Text) == len("1700000000000")) {
		return time.UnixMilli(millis).In(zone), true
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, d.Text, zone); err == nil {
			return t.In(zone), true
		}
	}
	return time.Time{}, false
}

// takesInstants reports a MySQL TIMESTAMP, which the server reads in the connection's zone.
func (c Column) takesInstants() bool { return c.kind == backend.MySQL && c.Type == "timestamp" }

// timeFitter drops the digits that the column lacks: the server would round
// them, perhaps into the next day.
func (c Column) timeFitter(zone *time.Location) fitter {
	digits, _, given := c.modifiers()
	if !given && c.kind != backend.MySQL {
		digits = 6
	}
	step := time.Second
	for range min(digits, 6) {
		step /= 10
	}
	layout := wallClock
	switch {
	case c.Type == "date":
		layout = time.DateOnly
	case c.Type == "time", strings.HasPrefix(c.Type, "time "):
		layout = "15:04:05.999999"
	case c.kind == backend.SQLite:
		layout = "2006-01-02 15:04:05.000" // as its own functions write it
	case c.Type == "timestamp with time zone":
		layout = time.RFC3339Nano
	}
	return func(d Datum) (any, error) {
		t, ok := d.instant(zone)
		switch t = t.Truncate(step); {
		case !ok:
			return nil, errors.New("is not a time: RFC 3339, 2006-01-02 15:04:05, a date or epoch milliseconds")
		case t.Year() < 1 || t.Year() > 9999:
			return nil, errRange
		case c.takesInstants():
			return t, nil
		case layout == time.RFC3339Nano:
			t = t.UTC()
		}
		return t.Format(layout), nil
	}
}
