package pawl

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Rate allows at most Limit jobs to start in any stretch of time as long as
// Per. As text it is "100/s", "20/m", "5/h" or "10/30s".
type Rate struct {
	Limit int
	Per   time.Duration
}

func (r Rate) String() string {
	if r == (Rate{}) {
		return ""
	}
	per := Duration(r.Per).String()
	if per == "1s" || per == "1m" || per == "1h" {
		per = per[1:]
	}
	return strconv.Itoa(r.Limit) + "/" + per
}

// MarshalText implements [encoding.TextMarshaler].
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. Empty text is no limit.
func (r *Rate) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*r = Rate{}
		return nil
	}
	number, period, _ := strings.Cut(string(text), "/")
	if len(period) == 1 {
		period = "1" + period
	}
	var per Duration
	limit, err := strconv.Atoi(number)
	if err != nil || per.UnmarshalText([]byte(period)) != nil {
		return fmt.Errorf("%.40q is not a rate such as 100/s, 20/m or 10/30s", text)
	}
	*r = Rate{limit, time.Duration(per)}
	return nil
}

func (r Rate) check() error {
	if r == (Rate{}) {
		return nil
	}
	return cmp.Or(checkRange("rate", r.Limit, 1, 1_000_000_000), checkDuration("rate's period", r.Per, 10*time.Millisecond, 31*day))
}

// grant is some claims made close together. They count against the rate until
// a period after the last of them.
type grant struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	Count int   `json:"count"`
}

// grantsPerPeriod bounds the log of grants, at a cost of up to 2% of the rate.
const grantsPerPeriod = 50

// allowance drops the grants that have aged out, and returns how many more
// jobs may start now.
func (r Rate) allowance(grants []grant, now int64) ([]grant, int) {
	for len(grants) > 0 && r.expiry(grants[0]) <= now {
		grants = grants[1:]
	}
	left := r.Limit
	for _, g := range grants {
		left -= g.Count
	}
	return grants, max(0, left)
}

func (r Rate) expiry(g grant) int64 { return g.Last + millis(r.Per) }

func (r Rate) record(grants []grant, now int64, count int) []grant {
	if n := len(grants) - 1; n >= 0 && now-grants[n].First <= millis(r.Per)/grantsPerPeriod {
		grants[n].Last = max(grants[n].Last, now)
		grants[n].Count += count
		return grants
	}
	return append(grants, grant{now, now, count})
}
