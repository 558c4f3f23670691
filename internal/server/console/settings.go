package console

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pawl/pawl"
)

type settingsPage struct {
	form
	Queue  string
	InFile bool
}

func (c *call) showSettings(f form) error {
	queue := c.path("queue")
	return c.show("settings", settingsPage{f, queue, slices.Contains(c.console.FileQueues, queue)})
}

func editSettings(c *call) error {
	q, err := c.engine().Queue(c.ctx, c.path("queue"))
	if err != nil {
		return err
	}
	retry := []string{"policy", "gaps", "retry", joinGaps(q.Retry.Gaps)}
	if r := q.Retry; r.Gaps == nil {
		retry = []string{
			"policy", "backoff", "retry.attempts", strconv.Itoa(r.Attempts), "retry.first", r.First.String(),
			"retry.factor", strconv.FormatFloat(r.Factor, 'g', -1, 64), "retry.max", r.Max.String(),
		}
	}
	return c.showSettings(newForm("settings", append(retry,
		"lease", q.Lease.String(), "timeout", q.Timeout.String(), "concurrency", unlessZero(q.Concurrency), "rate", q.Rate.String(),
		"dead_to", q.DeadTo, "hold_groups", checked(q.HoldGroups), "retention", q.Retention.String())...))
}

func joinGaps(gaps []pawl.Duration) string {
	texts := make([]string, len(gaps))
	for i, gap := range gaps {
		texts[i] = gap.String()
	}
	return strings.Join(texts, ", ")
}

func (q queueView) Gaps() string { return joinGaps(q.Retry.Gaps) }

// MostAttempts is how often a job is tried before it is dead.
func (q queueView) MostAttempts() int { return cmp.Or(q.Retry.Attempts, len(q.Retry.Gaps)+1) }

func saveSettings(c *call) error {
	settings, err := c.readSettings()
	if err == nil {
		err = c.operator().Configure(c.ctx, c.path("queue"), settings)
	}
	if err == nil {
		return c.done("saved", queuesPath+"/"+c.path("queue"))
	}
	f, err := c.refused("settings", err)
	if err != nil {
		return err
	}
	return c.showSettings(f)
}

const notADuration = "form.duration"

func (c *call) readSettings() (s pawl.Settings, err error) {
	s.DeadTo, s.HoldGroups = c.field("dead_to"), c.field("hold_groups") != ""
	readRetry := c.readBackoff
	if c.field("policy") == "gaps" {
		readRetry = c.readGaps
	}
	err = cmp.Or(
		readRetry(&s.Retry), c.readInt("concurrency", &s.Concurrency), c.readText("rate", &s.Rate, "form.rate"),
		c.readText("lease", &s.Lease, notADuration), c.readText("timeout", &s.Timeout, notADuration),
		c.readText("retention", &s.Retention, notADuration))
	return s, err
}

func (c *call) readGaps(policy *pawl.RetryPolicy) error {
	policy.Gaps = []pawl.Duration{}
	for text := range strings.FieldsFuncSeq(c.field("retry"), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",，、", r) }) {
		var gap pawl.Duration
		if gap.UnmarshalText([]byte(text)) != nil {
			return c.invalid("retry", notADuration)
		}
		policy.Gaps = append(policy.Gaps, gap)
	}
	return nil
}

func (c *call) readBackoff(policy *pawl.RetryPolicy) (err error) {
	if text := c.field("retry.factor"); text != "" {
		if policy.Factor, err = strconv.ParseFloat(text, 64); err != nil || math.IsNaN(policy.Factor) {
			return c.invalid("retry.factor", "form.number")
		}
	}
	return cmp.Or(c.readInt("retry.attempts", &policy.Attempts),
		c.readText("retry.first", &policy.First, notADuration), c.readText("retry.max", &policy.Max, notADuration))
}
