package cron

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testshared"
)

func mustParse(t *testing.T, expr, zoneName string) *Schedule {
	t.Helper()
	zone, err := Zone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	s, err := Parse(expr, zone)
	if err != nil {
		t.Fatalf("Parse(%q): %v", expr, err)
	}
	return s
}

// at reads RFC 3339, or a leading part of it as UTC.
func at(t *testing.T, text string) time.Time {
	t.Helper()
	const rest = "0000-01-01T00:00:00Z"
	if len(text) < len(rest) {
		text += rest[len(text):]
	}
	instant, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return instant
}

// checkTicks checks that Next leads from each time to the one after it, or to "none".
func checkTicks(t *testing.T, expr, zone string, times ...string) {
	t.Helper()
	s := mustParse(t, expr, zone)
	for i, want := range times[1:] {
		got, ok := s.Next(at(t, times[i]))
		if ok != (want != "none") || ok && !got.Equal(at(t, want)) {
			t.Errorf("%q after %s = %v, %v; want %s", expr, times[i], got, ok, want)
		}
	}
}

func TestSpringCases(t *testing.T) {
	data, err := os.ReadFile(testshared.Path(t, "contracts/cron-cases.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	// Spring loses these two runs; Pawl makes them.
	differences := map[[2]string]string{
		{"0 0 0 31W * ?", "2020-03-31T00:00:00"}:      "2020-05-29",
		{"0 10 2 * * *", "2013-03-31T01:09:00+01:00"}: "2013-03-31T03:10:00+02:00",
	}
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		row := strings.Split(line, "\t")
		expr, from, want, zone := row[0], row[1], row[2], strings.TrimPrefix(row[3], "-")
		if ours, ok := differences[[2]string{expr, from}]; ok {
			want = ours
			delete(differences, [2]string{expr, from})
		}
		checkTicks(t, expr, zone, from, want)
	}
	if len(differences) > 0 {
		t.Errorf("cases not found: %v", differences)
	}
}

func TestNext(t *testing.T) {
	// 1 June 2026 is a Monday.
	for expr, times := range map[string]string{
		"* * * * * *":       "2026-06-01T00:00:00.999Z 2026-06-01T00:00:01",
		"0 0/30 * * * ?":    "2026-06-01 2026-06-01T00:30 2026-06-01T01",
		"0/60 * * * * ?":    "2026-06-01 2026-06-01T00:01 2026-06-01T00:02",
		"0 5/90 * * * ?":    "2026-06-01 2026-06-01T00:05 2026-06-01T01:05",
		"*/35 * * * *":      "2026-06-01 2026-06-01T00:35 2026-06-01T01",
		"0 0 0 13 * FRI":    "2026-06-01 2026-11-13",
		"0 0 13 * FRI":      "2026-06-06 2026-06-12 2026-06-13 2026-06-19",
		"0 0 1-31 * FRI":    "2026-06-01 2026-06-02",
		"0 0 */2 * FRI":     "2026-06-01 2026-06-05 2026-06-19",
		"0 0 0 * * */2":     "2026-06-01 2026-06-03 2026-06-05 2026-06-07 2026-06-08",
		"0 0 * * */2":       "2026-06-01 2026-06-02 2026-06-04 2026-06-06 2026-06-07 2026-06-09",
		"0 0 0 * * sat-sun": "2026-06-01 2026-06-06 2026-06-07 2026-06-13",
		"0 0 0 * * 7-1":     "2026-06-01 2026-06-07 2026-06-08 2026-06-14",
		"0 0 * * 7":         "2026-06-01 2026-06-07 2026-06-14",
		"0 0 0 ? * FRIL,1L": "2026-06-01 2026-06-26 2026-06-29 2026-07-27",
		"0 0 0 ? jul WED#1": "2026-06-01 2026-07-01 2027-07-07",
		"0 0 0 L-1,1W * ?":  "2026-07-02 2026-07-30 2026-08-03",
		"0 0 0 29 2 WED":    "2012-02-29 2040-02-29 2068-02-29 2096-02-29 2108-02-29",
		"0 0 0 29 2 SUN":    "2088-02-29 2128-02-29",
		"0 0 0 30 2 *":      "2026-06-01 none",
		" @Weekly ":         "2026-06-01 2026-06-07",
		"@annually":         "2026-06-01 2027-01-01",
		"@every 90s":        "2026-06-01T00:00:07 2026-06-01T00:01:37",
		"@every 1.5m":       "2026-06-01 2026-06-01T00:01:30",
	} {
		checkTicks(t, expr, "", strings.Fields(times)...)
	}
}

func TestNextAcrossClockChanges(t *testing.T) {
	const amsterdam = "Europe/Amsterdam" // 02:00 to 03:00 is skipped on 29 March 2026 and repeated on 25 October
	for _, c := range []struct{ expr, zone, utc string }{
		{"0 0 2 * * ?", "Asia/Shanghai", "2026-06-01 2026-06-01T18"},
		{"0 30 2 * * *", amsterdam, "2026-10-24T12 2026-10-25T00:30 2026-10-26T01:30"},
		{"0 30 2 * * *", amsterdam, "2026-10-25T01:10 2026-10-26T01:30"},
		{"0 0 2,3 * * *", amsterdam, "2026-10-25T00 2026-10-25T02"},
		{"0 0/60 2 * * *", amsterdam, "2026-10-25T00 2026-10-26T01"},
		{"@hourly", amsterdam, "2026-10-24T23 2026-10-25T00 2026-10-25T01 2026-10-25T02"},
		{"*/30 2 * * *", amsterdam, "2026-10-25T00:30 2026-10-25T01 2026-10-25T01:30 2026-10-26T01"},
		{"0 30 2 * * *", amsterdam, "2026-03-28T12 2026-03-29T01:30 2026-03-30T00:30"},
		{"0 30 2 * * *", amsterdam, "2026-03-29T01:10 2026-03-29T01:30"},
		{"0 30 2,3 * * *", amsterdam, "2026-03-28T12 2026-03-29T01:30 2026-03-30T00:30"},
		{"@hourly", amsterdam, "2026-03-29T00 2026-03-29T01 2026-03-29T02"},
		{"@daily", "America/Sao_Paulo", "2018-11-03T03 2018-11-04T03 2018-11-05T02"},
		{"0 45 1 * * *", "Australia/Lord_Howe", "2026-04-04T00 2026-04-04T14:45 2026-04-05T15:15"},
		{"0 0 0 29 2 WED", amsterdam, "2040-02-29 2068-02-28T23"},
		{"0 0 12 * * *", amsterdam, "2040-12-30T11 2040-12-31T11 2041-01-01T11"},
		{"0 0 0 31 6 *", amsterdam, "2026-06-01 none"},
	} {
		checkTicks(t, c.expr, c.zone, strings.Fields(c.utc)...)
	}
}

func TestLatest(t *testing.T) {
	for _, c := range []struct{ expr, tick, until, want string }{
		{"* * * * * *", "2026-01-01", "2027-01-01T10:20:30.5Z", "2027-01-01T10:20:30"},
		{"* * * 1 1 *", "2026-01-01", "2026-12-01", "2026-01-01T23:59:59"},
		{"@daily", "2026-01-01", "2026-01-01", "2026-01-01"},
		{"@daily", "2026-01-01", "2026-01-01T23:59:59.9Z", "2026-01-01"},
		{"@daily", "2026-01-01", "2026-03-01", "2026-03-01"},
		{"0 0 0 29 2 WED", "2012-02-29", "2067-01-01", "2040-02-29"},
		{"@every 90s", "2026-01-01T00:00:07.25Z", "2027-01-01T00:03:07", "2027-01-01T00:01:37.25Z"},
	} {
		if got := mustParse(t, c.expr, "").Latest(at(t, c.tick), at(t, c.until)); !got.Equal(at(t, c.want)) {
			t.Errorf("%q from %s until %s = %v, want %s", c.expr, c.tick, c.until, got, c.want)
		}
	}
}

func TestLatestAgreesWithNextAcrossClockChanges(t *testing.T) {
	for _, expr := range []string{"0 30 2 * * *", "0 10,50 1-3 * * *", "0 */20 2 * * *", "@hourly"} {
		s := mustParse(t, expr, "Europe/Amsterdam")
		for _, day := range []string{"2026-03-27", "2026-10-23"} {
			first, _ := s.Next(at(t, day))
			want := first
			for until := first; until.Sub(first) < 72*time.Hour; until = until.Add(10 * time.Minute) {
				if next, _ := s.Next(want); !next.After(until) {
					want = next
				}
				if got := s.Latest(first, until); !got.Equal(want) {
					t.Fatalf("%q until %v = %v, want %v", expr, until, got, want)
				}
			}
		}
	}
}
