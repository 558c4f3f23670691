package cron

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type dialect int

const (
	spring dialect = iota
	unix
)

// Positions in a six-field expression.
const (
	second = iota
	minute
	hour
	dayOfMonth
	month
	dayOfWeek
)

// A field checks one position of an expression and translates it for go-cron,
// which takes some things that both dialects refuse (22-2), refuses some that
// they take (0/60, 5L), and does not say which field is wrong.
type field struct {
	name     string
	min, max int
	names    []string // of the values from min on
	weekday  bool
	// special translates the items that only Spring's day fields have. It returns "" for others.
	special func(f field, item string) (string, error)
}

var fields = [...]field{
	second:     {name: "second", max: 59},
	minute:     {name: "minute", max: 59},
	hour:       {name: "hour", max: 23},
	dayOfMonth: {name: "day of month", min: 1, max: 31, special: specialDayOfMonth},
	month:      {name: "month", min: 1, max: 12, names: strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")},
	dayOfWeek:  {name: "day of week", max: 7, names: strings.Fields("SUN MON TUE WED THU FRI SAT"), weekday: true, special: specialDayOfWeek},
}

func (f field) translate(list string, d dialect) (string, error) {
	items := strings.Split(strings.ToUpper(list), ",")
	for i, item := range items {
		var err error
		if items[i], err = f.item(item, d); err != nil {
			return "", err
		}
	}
	return strings.Join(items, ","), nil
}

func (f field) item(item string, d dialect) (string, error) {
	if f.special == nil {
		return f.steps(item, d)
	}
	plain, err := f.special(f, item)
	switch {
	case err != nil:
		return "", err
	case plain == "" && item != "?":
		return f.steps(item, d)
	case d == unix:
		return "", fmt.Errorf("%q needs the form with 6 fields, the second first", item)
	case item == "?":
		return f.steps("*", d)
	}
	return plain, nil
}

// steps translates *, a value or a range, each with an optional step.
func (f field) steps(item string, d dialect) (string, error) {
	span, stepText, stepped := strings.Cut(item, "/")
	low, high, err := f.span(span, stepped, d)
	if err != nil {
		return "", err
	}
	step := 1
	if stepped {
		if step, err = number(stepText, 1, 9999); err != nil {
			return "", fmt.Errorf("the step %w", err)
		}
	}
	if step > high-low {
		return strconv.Itoa(low), nil
	}
	return fmt.Sprintf("%d-%d/%d", low, high, step), nil
}

func (f field) span(text string, stepped bool, d dialect) (low, high int, err error) {
	if text == "*" {
		if f.weekday && d == spring {
			return 1, f.max, nil // Spring's steps count from Monday
		}
		return f.min, f.max, nil
	}
	lowText, highText, isRange := strings.Cut(text, "-")
	if low, err = f.value(lowText); err != nil {
		return 0, 0, err
	}
	switch {
	case !isRange && stepped:
		return low, f.max, nil
	case !isRange:
		return low, low, nil
	}
	if high, err = f.value(highText); err != nil {
		return 0, 0, err
	}
	// Sunday stands at either end of the week.
	switch {
	case f.weekday && low == 7 && high < 7:
		low = 0
	case f.weekday && low > 0 && highText == "SUN":
		high = 7
	}
	if low > high {
		return 0, 0, fmt.Errorf("the range %s runs backwards; write it as two ranges with a comma", text)
	}
	return low, high, nil
}

func (f field) value(text string) (int, error) {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.min + i, nil
	}
	n, err := number(text, f.min, f.max)
	if err != nil && f.names != nil {
		return 0, fmt.Errorf("%w or a name from %s to %s", err, f.names[0], f.names[len(f.names)-1])
	}
	return n, err
}

func number(text string, low, high int) (int, error) {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || int(n) < low || int(n) > high {
		return 0, fmt.Errorf("%q must be a number from %d to %d", text, low, high)
	}
	return int(n), nil
}

func specialDayOfMonth(f field, item string) (string, error) {
	if item == "L" || item == "LW" {
		return item, nil
	}
	if offset, ok := strings.CutPrefix(item, "L-"); ok {
		if _, err := number(offset, 1, 30); err != nil {
			return "", fmt.Errorf("after L-, %w", err)
		}
		return item, nil
	}
	if day, ok := strings.CutSuffix(item, "W"); ok {
		_, err := f.value(day)
		return item, err
	}
	return "", nil
}

func specialDayOfWeek(f field, item string) (string, error) {
	if day, nth, ok := strings.Cut(item, "#"); ok {
		if _, err := number(nth, 1, 5); err != nil {
			return "", fmt.Errorf("after #, %w", err)
		}
		_, err := f.value(day)
		return item, err
	}
	if day, ok := strings.CutSuffix(item, "L"); ok {
		_, err := f.value(cmp.Or(day, item))
		return day + "#L", err
	}
	return "", nil
}
