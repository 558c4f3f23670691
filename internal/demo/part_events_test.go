package demo

import (
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/query"
)

// tampered is the events part, whose tables suffer a statement once a view and a sign-in are stored.
type tampered struct {
	*tracking
	statement string
}

func (p tampered) play(s *stage) {
	p.tracking.play(s)
	s.send(progressGap/100, func(int) error {
		lines, err := p.count(s.working, s)
		if err != nil || lines[0].effective == 0 || lines[1].held == 0 || lines[1].pending > 0 {
			return err
		}
		defer s.stopSending()
		_, err = query.Exec(s.working, s.store, p.statement)
		return err
	})
}

func TestTheTallyOfEventsCanFail(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ statement, want string }{
		"a sign-in vanishes": {"DELETE FROM pawl_events WHERE CAST(event_id AS TEXT) = 'login-1'", "1 lost, 0 doubled, 0 still pending"},
		"a view is doubled":  {"INSERT INTO page_views SELECT * FROM page_views WHERE event_id = 'view-1-0'", "0 lost, 1 doubled, 0 still pending"},
		"the poison is gone": {"DELETE FROM pawl_finished WHERE queue = 'pawl.bad-events.view'", "view-1-2 was acknowledged"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := Options{Listen: "127.0.0.1:0", For: settleLimit, Out: io.Discard, Log: slog.New(slog.DiscardHandler)}
			err := run(t.Context(), options, []part{tampered{newTracking(), test.statement}}, settleLimit)
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}
