package cron

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"
	"time"

	gocron "github.com/netresearch/go-cron"
)

const (
	maxLength = 256

	// searchYears exceeds the longest wait for any date: 29 February falls on
	// a given weekday every 28 years, or after 40 across a century.
	searchYears = 50
)

var parser = gocron.MustNewParser(
	gocron.Second | gocron.Minute | gocron.Hour | gocron.Dom | gocron.Month | gocron.Dow | gocron.Extended,
).WithMaxSearchYears(searchYears)

var macros = map[string]string{
	"@yearly":   "0 0 0 1 1 *",
	"@annually": "0 0 0 1 1 *",
	"@monthly":  "0 0 0 1 * *",
	"@weekly":   "0 0 0 * * SUN",
	"@daily":    "0 0 0 * * *",
	"@midnight": "0 0 0 * * *",
	"@hourly":   "0 0 * * * *",
}

// Parse reads an expression of at most 256 bytes, whose times of day are in
// zone (nil is UTC). It takes:
//
//   - Spring's six fields, seconds first. A day must match both day fields,
//     which may use ?, L, L-3, 15W, LW, FRIL, 5L and FRI#2.
//   - Unix's five. A day must match either day field, or both if one has a *.
//   - @yearly, @annually, @monthly, @weekly, @daily, @midnight and @hourly.
//   - @every and a duration of at least a second, like "@every 90s". A fraction
//     of a second is refused, not rounded.
//
// Sunday is 0 or 7. A date that never comes, like 31 June, is no error: see [Schedule.Next].
func Parse(expr string, zone *time.Location) (*Schedule, error) {
	if len(expr) > maxLength {
		return nil, fmt.Errorf("the expression has %d bytes; the limit is %d", len(expr), maxLength)
	}
	zone = cmp.Or(zone, time.UTC)
	words := strings.Fields(expr)
	switch {
	case len(words) > 0 && strings.EqualFold(words[0], "@every"):
		return parseEvery(strings.Join(words[1:], " "), zone)
	case len(words) > 0 && strings.HasPrefix(words[0], "@"):
		macro, ok := macros[strings.ToLower(strings.TrimSpace(expr))]
		if !ok {
			return nil, fmt.Errorf("%q is not @yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly or @every", expr)
		}
		return Parse(macro, zone)
	case len(words) == 5:
		return parseFields(append([]string{"0"}, words...), unix, zone)
	case len(words) == 6:
		return parseFields(words, spring, zone)
	}
	return nil, fmt.Errorf("want 5 fields (minute, hour, day of month, month, day of week), or 6 with the second first; found %d", len(words))
}

func parseEvery(text string, zone *time.Location) (*Schedule, error) {
	every, err := time.ParseDuration(text)
	if err != nil {
		return nil, fmt.Errorf("@every: %q is not a duration like 90s or 1h30m", text)
	}
	if every < time.Second || every%time.Second != 0 {
		return nil, fmt.Errorf("@every: %s must be whole seconds, and at least 1s", text)
	}
	return &Schedule{zone: zone, every: every}, nil
}

func parseFields(words []string, d dialect, zone *time.Location) (*Schedule, error) {
	var plain [len(fields)]string
	for i, f := range fields {
		var err error
		if plain[i], err = f.translate(words[i], d); err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
	}
	parsed, err := parser.Parse(strings.Join(plain[:], " "))
	if err != nil {
		return nil, fmt.Errorf("parse %q: %w", strings.Join(words, " "), err)
	}
	wall := parsed.(*gocron.SpecSchedule) // the only kind without descriptors
	wall.Location = time.UTC
	wall.DowOrDom = d == unix && !strings.Contains(words[dayOfMonth]+words[dayOfWeek], "*")

	everyHour := bits.OnesCount64(wall.Hour) == 24
	everyFewMinutes := strings.ContainsAny(words[minute], "*/") && bits.OnesCount64(wall.Minute) > 1
	return &Schedule{zone: zone, wall: wall, fixedTime: !everyHour && !everyFewMinutes}, nil
}
