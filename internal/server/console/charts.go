package console

import (
	"encoding/json"
	"slices"
	"time"
)

type period struct {
	Name   string
	length time.Duration
}

var periods = []period{{"hour", time.Hour}, {"day", 24 * time.Hour}, {"week", 7 * 24 * time.Hour}}

// activity is some charts, and the switch for their period.
type activity struct {
	Period  period
	Periods []period
	Charts  []chart
}

// chart is what the template "chart" draws.
type chart struct {
	ID, Title string
	// Headline sums the chart up, and Note says what it is.
	Headline, Note string
	Plot           plot
}

// plot is read by charts.js.
type plot struct {
	// Times are in Unix seconds, and each begins a bucket of Span seconds.
	Times []int64 `json:"times"`
	Span  int64   `json:"span"`
	// Series are drawn with the first in front.
	Series []series `json:"series"`
	// Millis marks values that are lengths of time.
	Millis bool `json:"millis"`
}

type series struct {
	Label string `json:"label"`
	// Tone names a colour of the style sheet.
	Tone string `json:"tone"`
	Bars bool   `json:"bars"`
	// Values has nil where nothing was measured.
	Values []*int64 `json:"values"`
}

func (p plot) Bucket() time.Duration { return time.Duration(p.Span) * time.Second }

func (p plot) JSON() (string, error) {
	text, err := json.Marshal(p)
	return string(text), err
}

// activity charts one queue, or all if queue is empty, over the period in the query.
func (c *call) activity(queue string) (activity, error) {
	p := periods[max(0, slices.IndexFunc(periods, func(p period) bool { return p.Name == c.query.Get("period") }))]
	history, err := c.engine().History(c.ctx, queue, p.length)
	if err != nil {
		return activity{}, err
	}
	enqueued := series{Label: c.t("chart.enqueued"), Tone: "quiet", Bars: true}
	succeeded := series{Label: c.t("chart.succeeded"), Tone: "info", Bars: true}
	failures := series{Label: c.t("chart.failed"), Tone: "bad", Bars: true}
	waits := series{Label: c.t("chart.wait"), Tone: "warn"}
	var times []int64
	var done, failed, started int64
	var waited float64
	for _, a := range history {
		times = append(times, a.From.Unix())
		enqueued.Values, succeeded.Values = append(enqueued.Values, &a.Enqueued), append(succeeded.Values, &a.Succeeded)
		failures.Values = append(failures.Values, &a.Failed)
		if waits.Values = append(waits.Values, nil); a.Started > 0 {
			waits.Values[len(times)-1] = new(a.MeanWait.Milliseconds())
		}
		done, failed, started, waited = done+a.Succeeded, failed+a.Failed, started+a.Started, waited+float64(a.MeanWait)*float64(a.Started)
	}
	span, wait := int64(history[0].Span.Seconds()), "–"
	if started > 0 {
		wait = c.span(time.Duration(waited / float64(started)))
	}
	share := numbers.Sprintf("%.1f%%", 100*float64(failed)/float64(max(1, done+failed)))
	return activity{p, periods, []chart{
		{"throughput", c.t("chart.throughput"), number(done), c.t("chart.throughput.note"), plot{times, span, []series{succeeded, enqueued}, false}},
		{"failures", c.t("chart.failures"), number(failed), c.t("chart.failures.note", "Share", share), plot{times, span, []series{failures}, false}},
		{"waiting", c.t("chart.waiting"), wait, c.t("chart.waiting.note"), plot{times, span, []series{waits}, true}},
	}}, nil
}
