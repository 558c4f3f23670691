package cron

import (
	"strings"
	"testing"
	"time"
)

var badExpressions = map[string]string{
	"":                       "found 0",
	"* * * * * * 2026":       "found 7",
	"60 * * * * *":           `second: "60" must be a number from 0 to 59`,
	"60 * * * *":             `minute: "60" must be a number from 0 to 59`,
	"0 ? * * * *":            `minute: "?" must be`,
	"0 1,,2 * * * *":         `minute: "" must be`,
	"0 */0 * * * *":          `minute: the step "0" must be a number from 1`,
	"0 0 24 * * *":           `hour: "24" must be a number from 0 to 23`,
	"0 0 22-2 * * *":         "hour: the range 22-2 runs backwards",
	"0 0 0 0 * *":            `day of month: "0" must be a number from 1 to 31`,
	"0 0 0 32W * *":          `day of month: "32" must be`,
	"0 0 0 L-31 * *":         `day of month: after L-, "31" must be a number from 1 to 30`,
	"0 0 L * *":              `day of month: "L" needs the form with 6 fields`,
	"0 0 2 * ?":              `day of week: "?" needs the form with 6 fields`,
	"0 0 0 * 13 *":           `month: "13" must be a number from 1 to 12 or a name from JAN to DEC`,
	"0 0 0 * * 8":            `day of week: "8" must be a number from 0 to 7 or a name from SUN to SAT`,
	"0 0 0 * * L":            `day of week: "L" must be`,
	"0 0 0 * * FRI#6":        `day of week: after #, "6" must be a number from 1 to 5`,
	"TZ=UTC 0 0 * * *":       `second: "TZ=UTC" must be`,
	"@reboot":                `"@reboot" is not @yearly`,
	"@daily 5":               "is not @yearly",
	"@every":                 "is not a duration",
	"@every 1d":              "is not a duration",
	"@every 500ms":           "at least 1s",
	"@every -5s":             "at least 1s",
	"@every 1500ms":          "whole seconds",
	strings.Repeat("1", 257): "the limit is 256",
}

func TestParseErrors(t *testing.T) {
	for expr, want := range badExpressions {
		if _, err := Parse(expr, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", expr, err, want)
		}
	}
}

func TestZone(t *testing.T) {
	for name, want := range map[string]string{"": "UTC", "UTC": "UTC", "Asia/Shanghai": "Asia/Shanghai", "Etc/GMT+8": "Etc/GMT+8"} {
		if zone, err := Zone(name); err != nil || zone.String() != want {
			t.Errorf("Zone(%q) = %v, %v; want %s", name, zone, err, want)
		}
	}
	for _, name := range []string{"Local", "localtime", "Asia", "Mars/Olympus", "+08:00", "../UTC"} {
		if zone, err := Zone(name); err == nil {
			t.Errorf("Zone(%q) = %v, want an error", name, zone)
		}
	}
}

func FuzzParse(f *testing.F) {
	for expr := range badExpressions {
		f.Add(expr, uint32(0))
	}
	for _, expr := range []string{"0/60 1-5/2 2 L-3,1W JAN-DEC ?", "0 0 0 ? * 5L,MON#2", "*/5 2 1 * SUN", "@every 90s"} {
		f.Add(expr, uint32(1792888200))
	}
	zone, err := Zone("Europe/Amsterdam")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, expr string, seconds uint32) {
		s, err := Parse(expr, zone)
		if err != nil {
			if strings.HasPrefix(err.Error(), "parse ") {
				t.Fatalf("the error names no field: %v", err)
			}
			return
		}
		after := time.Unix(int64(seconds), 0)
		first, ok := s.Next(after)
		if !ok {
			return
		}
		next, ok := s.Next(first)
		if !ok || !first.After(after) || !next.After(first) {
			t.Fatalf("ticks after %v: %v, then %v, %v", after, first, next, ok)
		}
		if got := s.Latest(first, next); !got.Equal(next) {
			t.Fatalf("Latest(%v, %v) = %v", first, next, got)
		}
		if got := s.Latest(first, next.Add(-1)); !got.Equal(first) {
			t.Fatalf("Latest(%v, just before %v) = %v", first, next, got)
		}
	})
}
