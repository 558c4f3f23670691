// Package operator carries out what people do to a running system, and records
// who did it. The API, the configuration file and any other front end all act
// through it.
package operator

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
)

// Desk has what operators act on.
type Desk struct {
	Engine *pawl.Client
	Keys   *apikey.Store
	Log    *slog.Logger
	// Timezone is that of a schedule that names none.
	Timezone string
}

// Operator acts in someone's name. Whether they may is for its caller to check.
type Operator struct {
	desk *Desk
	name string
}

// As returns an operator who acts in this name.
func (d *Desk) As(name string) Operator { return Operator{d, name} }

// deed is one action that took effect.
type deed struct {
	action string
	target string
	jobs   int // of a bulk action
}

// record notes a deed unless it failed with no effect, and returns err.
func (o Operator) record(ctx context.Context, d deed, err error) error {
	if err == nil || d.jobs > 0 {
		attrs := []slog.Attr{slog.String("by", o.name), slog.String("target", d.target)}
		if d.jobs > 0 {
			attrs = append(attrs, slog.Int("jobs", d.jobs))
		}
		o.desk.Log.LogAttrs(ctx, slog.LevelInfo, d.action, attrs...)
	}
	return err
}

// Retry is [pawl.Client.Retry].
func (o Operator) Retry(ctx context.Context, id pawl.ID) error {
	return o.record(ctx, deed{action: "retry job", target: id.String()}, o.desk.Engine.Retry(ctx, id))
}

// Cancel is [pawl.Client.Cancel].
func (o Operator) Cancel(ctx context.Context, id pawl.ID) error {
	return o.record(ctx, deed{action: "cancel job", target: id.String()}, o.desk.Engine.Cancel(ctx, id))
}

// Redrive is [pawl.Client.RetryAll], on dead jobs unless filter names a state.
func (o Operator) Redrive(ctx context.Context, filter pawl.Filter, progress func(total int)) (int, error) {
	filter.State = cmp.Or(filter.State, pawl.Dead)
	n, err := o.desk.Engine.RetryAll(ctx, filter, progress)
	return n, o.record(ctx, deed{"redrive queue", filter.Queue, n}, err)
}

// Discard is [pawl.Client.CancelAll], on dead jobs unless filter names a state.
func (o Operator) Discard(ctx context.Context, filter pawl.Filter, progress func(total int)) (int, error) {
	filter.State = cmp.Or(filter.State, pawl.Dead)
	n, err := o.desk.Engine.CancelAll(ctx, filter, progress)
	return n, o.record(ctx, deed{"discard from queue", filter.Queue, n}, err)
}

// Pause is [pawl.Client.Pause].
func (o Operator) Pause(ctx context.Context, queue string) error {
	return o.record(ctx, deed{action: "pause queue", target: queue}, o.desk.Engine.Pause(ctx, queue))
}

// Resume is [pawl.Client.Resume].
func (o Operator) Resume(ctx context.Context, queue string) error {
	return o.record(ctx, deed{action: "resume queue", target: queue}, o.desk.Engine.Resume(ctx, queue))
}

// Configure is [pawl.Client.Configure].
func (o Operator) Configure(ctx context.Context, queue string, settings pawl.Settings) error {
	return o.record(ctx, deed{action: "configure queue", target: queue}, o.desk.Engine.Configure(ctx, queue, settings))
}

// PutSchedule is [pawl.Client.PutSchedule], with the desk's time zone as the default.
func (o Operator) PutSchedule(ctx context.Context, s pawl.Schedule) (pawl.ScheduleInfo, error) {
	s.Timezone = cmp.Or(s.Timezone, o.desk.Timezone)
	info, err := o.desk.Engine.PutSchedule(ctx, s)
	return info, o.record(ctx, deed{action: "set schedule", target: s.Name}, err)
}

// DeleteSchedule is [pawl.Client.DeleteSchedule].
func (o Operator) DeleteSchedule(ctx context.Context, name string) error {
	return o.record(ctx, deed{action: "delete schedule", target: name}, o.desk.Engine.DeleteSchedule(ctx, name))
}

// CreateKey is [apikey.Store.Create].
func (o Operator) CreateKey(ctx context.Context, name string, scopes []apikey.Scope) (key apikey.Key, secret string, err error) {
	key, secret, err = o.desk.Keys.Create(ctx, name, scopes)
	return key, secret, o.record(ctx, deed{action: "create key", target: name}, err)
}

// RevokeKey is [apikey.Store.Revoke].
func (o Operator) RevokeKey(ctx context.Context, name string) error {
	return o.record(ctx, deed{action: "revoke key", target: name}, o.desk.Keys.Revoke(ctx, name))
}
