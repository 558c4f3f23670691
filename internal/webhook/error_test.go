package webhook

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	date := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for _, c := range []struct {
		value, date string
		want        time.Duration
	}{
		{"", "", 0},
		{"soon", "", 0},
		{"-5", "", 0},
		{"120", "", 2 * time.Minute},
		{"99999999999999999999999", "", 24 * time.Hour},
		{date(time.Minute), "", time.Minute},
		{date(time.Minute), date(-time.Hour), 61 * time.Minute},
		{date(-time.Minute), "", 0},
		{date(100 * time.Hour), "", 24 * time.Hour},
	} {
		if got := retryAfter(http.Header{"Retry-After": {c.value}, "Date": {c.date}}, now); got != c.want {
			t.Errorf("Retry-After %q with Date %q = %v, want %v", c.value, c.date, got, c.want)
		}
	}
}
