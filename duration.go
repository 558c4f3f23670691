package pawl

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Duration is a [time.Duration] that is written as text, such as "30s", "1h30m"
// or, in whole days, "7d".
type Duration time.Duration

func (d Duration) String() string {
	value := time.Duration(d)
	if value > day && value%day == 0 {
		return strconv.FormatInt(int64(value/day), 10) + "d"
	}
	text := value.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(string(text))
	if number, ok := strings.CutSuffix(string(text), "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		value = time.Duration(days) * day
	}
	if err != nil {
		return fmt.Errorf("%.40q is not a duration such as 500ms, 30s, 5m, 1h30m or 7d", text)
	}
	*d = Duration(value)
	return nil
}

// millis rounds up, so that nothing happens sooner than asked.
func millis[T time.Duration | Duration](d T) int64 {
	return int64((time.Duration(d) + time.Millisecond - 1) / time.Millisecond)
}

// dueMillis is the first stored instant that is not before t.
func dueMillis(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }

// timeOf reads a stored instant, in which 0 means none.
func timeOf(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

// earliest returns the soonest of some stored instants, in which 0 means none.
func earliest(instants ...int64) (first int64) {
	for _, at := range instants {
		if at != 0 && (first == 0 || at < first) {
			first = at
		}
	}
	return first
}
