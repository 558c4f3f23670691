package cron

import (
	"fmt"
	"regexp"
	"time"
	_ "time/tzdata" // for hosts that have no zone files
)

// IANA names begin with a capital, unlike the host's own files such as "localtime".
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[\w+-]+)*$`)

// Zone returns the time zone with an IANA name; "" is UTC.
// It refuses "Local", on which the nodes of one installation could disagree.
func Zone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	if name != "Local" && zoneName.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("%.64q is not an IANA time zone like Asia/Shanghai or UTC", name)
}

// A period is a stretch of time in which a zone's clocks do not change.
type period struct {
	start, end time.Time     // zero if there is none
	offset     time.Duration // east of UTC
	jump       time.Duration // how far the clocks went forward at start
}

// periodAt returns the period that holds t, in t's zone.
func periodAt(t time.Time) period {
	p := period{offset: offsetAt(t)}
	p.start, p.end = t.ZoneBounds()
	if !p.start.IsZero() {
		p.jump = p.offset - offsetAt(p.start.Add(-time.Second))
	}
	// Where a zone follows a yearly rule, ZoneBounds ends a leap year one day early.
	if !p.end.IsZero() && !p.end.After(t) {
		p.end = p.end.Add(24 * time.Hour)
	}
	return p
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}
