package channels

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/system"
)

const (
	day          = 24 * time.Hour
	week         = 7 * day
	warnBefore   = 30 * day
	refreshEvery = "@every 6h"
)

var (
	refreshQueue = system.Reserve("pay.certificates")
	refreshGaps  = []time.Duration{time.Minute, 10 * time.Minute, time.Hour}
)

type upkeep struct {
	engine   *pawl.Client
	alerts   *alert.Service
	log      *slog.Logger
	channels []pay.Keyed
}

func (u *upkeep) channel(name string) pay.Keyed {
	if i := slices.IndexFunc(u.channels, func(c pay.Keyed) bool { return c.Name() == name }); i >= 0 {
		return u.channels[i]
	}
	return nil
}

// start has each channel refreshed now and on a schedule. A job's payload is its channel's name.
func (u *upkeep) start(ctx context.Context) error {
	ctx = system.Allow(ctx)
	var queue *pawl.Queue[string]
	if len(u.channels) > 0 {
		queue = pawl.NewQueue[string](u.engine, refreshQueue, pawl.Retry(refreshGaps...), pawl.Timeout(time.Minute))
		queue.Handle(u.refresh, pawl.Workers(2))
		u.alerts.Poll(u.inspect)
	}
	for _, name := range []string{pay.Alipay, pay.WeChatPay} {
		schedule := pawl.Schedule{Name: refreshQueue + "." + name, Cron: refreshEvery, Queue: refreshQueue, Payload: json.RawMessage(strconv.Quote(name))}
		if u.channel(name) == nil {
			if err := u.engine.DeleteSchedule(ctx, schedule.Name); err != nil && !errors.Is(err, pawl.ErrNotFound) {
				return err
			}
			continue
		}
		if _, err := queue.Enqueue(ctx, name, pawl.MergeKey(name)); err != nil {
			return err
		}
		if _, err := u.engine.PutSchedule(ctx, schedule); err != nil {
			return err
		}
	}
	return nil
}

func (u *upkeep) refresh(ctx context.Context, job *pawl.Job[string]) error {
	channel := u.channel(job.Payload)
	if channel == nil {
		return pawl.Cancel("the channel is not configured")
	}
	err := channel.Refresh(ctx)
	for _, a := range u.expiring(ctx, channel) {
		u.log.WarnContext(ctx, "a payment certificate needs replacing", "detail", a.Text)
	}
	if err == nil || job.Attempt <= len(refreshGaps) && !errors.Is(err, pay.ErrRefused) {
		return err
	}
	// The next tick tries again, so a dead letter would only be clutter.
	failure := u.reportKey(ctx, pay.Trouble{
		Field:   "orders." + channel.Name(),
		Text:    fmt.Sprintf("The provider's certificates could not be refreshed, and those from before stay in use: %v", err),
		Chinese: fmt.Sprintf("无法更新平台证书，仍在使用原来的证书。%v", err),
	})
	if failure != nil {
		return failure
	}
	return pawl.Cancel(err.Error())
}

func (u *upkeep) reportKey(ctx context.Context, t pay.Trouble) error {
	u.log.ErrorContext(ctx, "a payment key needs attention", "field", t.Field, "detail", t.Text)
	// Every node sees the same file, so for a while only the first is heard.
	return u.alerts.Raise(ctx, alert.Alert{Kind: alert.BrokenKey, Subject: t.Field, Text: t.Text, Chinese: t.Chinese, Key: t.Text, Quiet: 10 * time.Minute})
}

// inspect is an [alert.Source]. It also has the key files looked at while no payment is using them.
func (u *upkeep) inspect(ctx context.Context) (all []alert.Alert, _ error) {
	for _, channel := range u.channels {
		all = append(all, u.expiring(ctx, channel)...)
	}
	return all, nil
}

// expiring returns alerts that repeat weekly, and daily from the last week on.
func (u *upkeep) expiring(ctx context.Context, channel pay.Keyed) (all []alert.Alert) {
	now := u.engine.Store().Now()
	for _, e := range channel.Inspect(ctx) {
		left, quiet := e.At.Sub(now), week
		if left > warnBefore {
			continue
		} else if left <= week {
			quiet = day
		}
		verb, chineseVerb := "expires", "将于"
		if left <= 0 {
			verb, chineseVerb = "expired", "已于"
		}
		at := e.At.In(pay.China).Format("2006-01-02 15:04 MST")
		all = append(all, alert.Alert{
			Kind: alert.CertificateExpiry, Subject: e.What, Key: fmt.Sprintln(e.What, verb, at, quiet), Quiet: quiet,
			Text:    fmt.Sprintf("%s %s on %s. %s", e.What, verb, at, e.Remedy),
			Chinese: fmt.Sprintf("证书%s %s 到期，请在支付平台的商户后台更换。", chineseVerb, at),
		})
	}
	return all
}
