package console

import (
	"strconv"
	"strings"
	"time"

	tags "golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Both languages group digits alike.
var numbers = message.NewPrinter(tags.English)

// number writes any kind of integer.
func number(n any) string { return numbers.Sprintf("%d", n) }

// clip cuts text to about limit bytes.
func clip(limit int, text string) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

var units = []struct {
	name       string
	size, upTo time.Duration
}{
	{"ms", time.Millisecond, time.Second},
	{"s", time.Second, time.Minute},
	{"min", time.Minute, time.Hour},
	{"h", time.Hour, 48 * time.Hour},
	{"d", 24 * time.Hour, 1<<63 - 1},
}

// span writes a length of time in one unit, to two or more figures.
func (c *call) span(d time.Duration) string { return c.inUnit(max(d, 0), true) }

func (c *call) inUnit(d time.Duration, fraction bool) string {
	unit := units[0]
	for i := 1; i < len(units) && d >= unit.upTo; i++ {
		unit = units[i]
	}
	amount := number(int64(d / unit.size))
	if tenths := d / (unit.size / 10); fraction && unit.size > time.Millisecond && tenths < 100 && tenths%10 != 0 {
		amount += "." + strconv.Itoa(int(tenths%10))
	}
	return c.t("unit."+unit.name, "Amount", amount)
}

// age is how long ago t was.
func (c *call) age(t time.Time) string { return c.span(c.now.Sub(t)) }

// relative writes t as so long ago, or in so long.
func (c *call) relative(t time.Time) string {
	switch d := c.now.Sub(t); {
	case d >= time.Second:
		return c.t("time.ago", "Span", c.inUnit(d, false))
	case d <= -time.Second:
		return c.t("time.in", "Span", c.inUnit(t.Sub(c.now), false))
	}
	return c.t("time.now")
}

// exact writes t in the reader's time zone.
func (c *call) exact(t time.Time) string {
	return t.In(c.zone).Format("2006-01-02 15:04:05.000 -07:00")
}

// clock is exact, to the second, for a page that names the zone once.
func (c *call) clock(t time.Time) string { return t.In(c.zone).Format(time.DateTime) }

func size(bytes int) string {
	if bytes < 1024 {
		return strconv.Itoa(bytes) + " B"
	}
	return numbers.Sprintf("%.1f KiB", float64(bytes)/1024)
}
