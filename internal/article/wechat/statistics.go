package wechat

import (
	"context"
	"strings"
	"time"
)

// China is the zone of WeChat's days: statistics and quotas follow it.
var China = time.FixedZone("UTC+8", 8*60*60)

// FirstStatisticsDay is the first day that [Account.Day] can list.
var FirstStatisticsDay = time.Date(2025, time.November, 1, 0, 0, 0, 0, China)

const (
	day = 24 * time.Hour
	// statisticsReady is the time of day at which yesterday's statistics come.
	statisticsReady = 8 * time.Hour
	// delayBelieved is the age up to which a day may lack articles. An older one that is delayed lacks only figures.
	delayBelieved = 3 * day
)

func startOfDay(t time.Time) time.Time {
	year, month, date := t.In(China).Date()
	return time.Date(year, month, date, 0, 0, 0, 0, China)
}

// LatestStatisticsDay returns the start of the last day whose statistics should be ready at now:
// yesterday, from 08:00 in China.
func LatestStatisticsDay(now time.Time) time.Time { return startOfDay(now.Add(-day - statisticsReady)) }

func statisticsWait(now time.Time) time.Duration {
	return max(startOfDay(now).Add(statisticsReady).Sub(now), time.Hour)
}

// Day lists all that was published on the day, in China, that holds t, mass-sent or not.
// A day that is not ready is an error of KindNotReady, which comes with any articles known so far.
func (a *Account) Day(ctx context.Context, t time.Time) ([]Listed, error) {
	start := startOfDay(t)
	request := struct {
		Begin string `json:"begin_date"`
		End   string `json:"end_date"`
	}{start.Format(time.DateOnly), start.Format(time.DateOnly)}
	var reply struct {
		Delayed scalar `json:"is_delay"`
		List    list[struct {
			ID    scalar `json:"msgid"`
			Title string `json:"title"`
			URL   string `json:"content_url"`
		}] `json:"list"`
	}
	if err := a.call(ctx, PathDay, request, &reply); err != nil {
		return nil, err
	}
	if reply.List == nil && reply.Delayed == "" {
		return nil, incomplete(PathDay, "list")
	}
	var listed []Listed
	for _, item := range reply.List {
		mid, idx, _ := strings.Cut(string(item.ID), "_")
		listed = append(listed, Listed{Mid: scalar(mid).number(), Idx: int(scalar(idx).number()), Title: item.Title, URL: item.URL, Time: start})
	}
	if now := a.client.now(); reply.Delayed.isSet() && (len(listed) == 0 || now.Sub(start) < delayBelieved) {
		return listed, failure(Later, KindNotReady, PathDay, "the statistics of "+request.Begin+" are not ready").waiting(now, statisticsWait(now))
	}
	return listed, nil
}
