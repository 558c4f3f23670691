package console

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	tracking "github.com/pawl/pawl/event"
)

// topicTones colour the busiest topics. The others share one line.
var topicTones = []string{"info", "good", "warn", "blocked", "ready"}

// A week is left out: the hub gives it by the minute, which is too much to read at each refresh.
var (
	eventPeriods = periods[:2]
	eventBuckets = map[string]time.Duration{"hour": time.Minute, "day": 15 * time.Minute}
)

// flow is every topic's minutes in a period, and the buckets that a chart puts them in.
type flow struct {
	period  period
	span    int64
	times   []int64
	minutes []tracking.Minute
}

func (t tracker) flow(c *call) (f flow, err error) {
	f.period = eventPeriods[max(0, slices.IndexFunc(eventPeriods, func(p period) bool { return p.Name == c.query.Get("period") }))]
	bucket := eventBuckets[f.period.Name]
	f.span = int64(bucket.Seconds())
	last := c.now.Unix() / f.span * f.span
	for back := int64(f.period.length/bucket) - 1; back >= 0; back-- {
		f.times = append(f.times, last-back*f.span)
	}
	f.minutes, err = t.hub.History(c.ctx, f.period.length)
	f.minutes = slices.DeleteFunc(f.minutes, func(m tracking.Minute) bool { return m.At.Unix() < f.times[0] || m.At.Unix() >= last+f.span })
	return f, err
}

// sum adds up what count takes from each minute, by bucket and in all.
func (f flow) sum(count func(tracking.Minute) int64) (values []*int64, total int64) {
	for range f.times {
		values = append(values, new(int64))
	}
	for _, m := range f.minutes {
		n := count(m)
		*values[(m.At.Unix()-f.times[0])/f.span] += n
		total += n
	}
	return values, total
}

func (f flow) chart(c *call, id, title string, total int64, lines ...series) activity {
	return activity{f.period, eventPeriods, []chart{{id, title, number(total), c.t("events.chart.note"), plot{Times: f.times, Span: f.span, Series: lines}}}}
}

func (f flow) byTopic(c *call, topics []topicView) activity {
	totals, labels := map[string]int64{}, map[string]string{}
	for _, m := range f.minutes {
		totals[m.Topic] += m.Received
	}
	for _, topic := range topics {
		labels[topic.Name] = topic.Label()
	}
	busiest := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) })
	// By name, so that two topics do not swap colours as one overtakes the other.
	busiest = slices.Sorted(slices.Values(busiest[:min(len(busiest), len(topicTones))]))
	var lines []series
	var total int64
	draw := func(label, tone string, has func(topic string) bool) {
		values, sum := f.sum(func(m tracking.Minute) int64 {
			if has(m.Topic) {
				return m.Received
			}
			return 0
		})
		lines, total = append(lines, series{Label: label, Tone: tone, Values: values}), total+sum
	}
	for i, name := range busiest {
		draw(cmp.Or(labels[name], name), topicTones[i], func(topic string) bool { return topic == name })
	}
	if len(totals) > len(busiest) {
		draw(c.t("events.chart.others"), "quiet", func(topic string) bool { return !slices.Contains(busiest, topic) })
	} else if len(totals) == 0 {
		draw(c.t("topic.received"), "quiet", func(string) bool { return false })
	}
	// A live refresh keeps a figure's lines and legend, so other lines need another figure.
	id := fmt.Sprintf("topics-%d-%x", len(lines), crc32.ChecksumIEEE([]byte(strings.Join(busiest, " "))))
	return f.chart(c, id, c.t("events.chart.by_topic"), total, lines...)
}

func (f flow) ofTopic(c *call, name string) activity {
	f.minutes = slices.DeleteFunc(f.minutes, func(m tracking.Minute) bool { return m.Topic != name })
	received, total := f.sum(func(m tracking.Minute) int64 { return m.Received })
	delivered, _ := f.sum(func(m tracking.Minute) int64 { return m.Delivered })
	return f.chart(c, "topic", c.t("chart.throughput"), total,
		series{c.t("topic.delivered"), "info", true, delivered}, series{c.t("topic.received"), "quiet", true, received})
}
