// Package operator carries out what people do to a running system, and keeps a
// log of who did it. The API, the console and the configuration file all act
// through it.
package operator

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"sync"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
)

// Action names something that a person did. A feature declares its own.
type Action string

// The actions on the engine and on keys.
const (
	RetryJob       Action = "retry job"
	CancelJob      Action = "cancel job"
	DiscardJob     Action = "discard job"
	RetryJobs      Action = "redrive queue"
	CancelJobs     Action = "discard from queue"
	PauseQueue     Action = "pause queue"
	ResumeQueue    Action = "resume queue"
	ConfigureQueue Action = "configure queue"
	SetSchedule    Action = "set schedule"
	DeleteSchedule Action = "delete schedule"
	CreateKey      Action = "create key"
	RevokeKey      Action = "revoke key"
)

// ConfigurationFile is the name in which the file's queues and schedules are
// declared. No key can have it.
const ConfigurationFile = "the configuration file"

// Options are what operators act on.
type Options struct {
	Engine *pawl.Client
	Keys   *apikey.Store
	Log    *slog.Logger
	// Timezone is that of a schedule that names none.
	Timezone string
	// Defaults, if set, fills in what a queue's settings leave open.
	Defaults func(queue string, settings pawl.Settings) pawl.Settings
}

// Desk is where operators act. It is safe for concurrent use.
type Desk struct {
	Options
	kept       int64
	open       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open prepares the log's table.
func Open(ctx context.Context, options Options) (*Desk, error) {
	if err := logSchema.Ensure(ctx, options.Engine.Store()); err != nil {
		return nil, err
	}
	d := &Desk{Options: options, kept: keptEntries}
	d.open, d.stop = context.WithCancel(context.Background())
	return d, nil
}

// Close stops the bulk actions that [Operator.Start] began, and logs how far they got.
func (d *Desk) Close() {
	d.stop()
	d.background.Wait()
}

// Operator acts in someone's name. Whether they may is for its caller to check.
type Operator struct {
	desk *Desk
	name string
}

// As returns an operator who acts in this name.
func (d *Desk) As(name string) Operator { return Operator{d, name} }

// Retry is [pawl.Client.Retry].
func (o Operator) Retry(ctx context.Context, id pawl.ID) error {
	return o.Record(ctx, RetryJob, id.String(), o.desk.Engine.Retry(ctx, id))
}

// Cancel is [pawl.Client.Cancel].
func (o Operator) Cancel(ctx context.Context, id pawl.ID) error {
	job, err := o.desk.Engine.Job(ctx, id)
	if err != nil {
		return err
	}
	action := CancelJob
	if job.State == pawl.Dead {
		action = DiscardJob
	}
	return o.Record(ctx, action, id.String(), o.desk.Engine.Cancel(ctx, id))
}

// Pause is [pawl.Client.Pause].
func (o Operator) Pause(ctx context.Context, queue string) error {
	return o.Record(ctx, PauseQueue, queue, o.desk.Engine.Pause(ctx, queue))
}

// Resume is [pawl.Client.Resume].
func (o Operator) Resume(ctx context.Context, queue string) error {
	return o.Record(ctx, ResumeQueue, queue, o.desk.Engine.Resume(ctx, queue))
}

// Configure is [pawl.Client.Configure].
func (o Operator) Configure(ctx context.Context, queue string, settings pawl.Settings) error {
	if o.desk.Defaults != nil {
		settings = o.desk.Defaults(queue, settings)
	}
	return declare(ctx, o, ConfigureQueue, queue,
		func() (pawl.Settings, error) { q, err := o.desk.Engine.Queue(ctx, queue); return q.Settings, err },
		func() error { return o.desk.Engine.Configure(ctx, queue, settings) })
}

// PutSchedule is [pawl.Client.PutSchedule], with the desk's time zone as the default.
func (o Operator) PutSchedule(ctx context.Context, s pawl.Schedule) (info pawl.ScheduleInfo, err error) {
	s.Timezone = cmp.Or(s.Timezone, o.desk.Timezone)
	err = declare(ctx, o, SetSchedule, s.Name,
		func() (pawl.Schedule, error) { s, err := o.desk.Engine.Schedule(ctx, s.Name); return s.Schedule, err },
		func() (err error) { info, err = o.desk.Engine.PutSchedule(ctx, s); return err })
	return info, err
}

// declare records a put only if it changed something, since every start repeats the file's.
func declare[T any](ctx context.Context, o Operator, action Action, target string, get func() (T, error), put func() error) error {
	before, missing := get()
	if err := put(); err != nil {
		return err
	}
	if after, err := get(); missing == nil && err == nil && reflect.DeepEqual(before, after) {
		return nil
	}
	return o.Record(ctx, action, target, nil)
}

// DeleteSchedule is [pawl.Client.DeleteSchedule].
func (o Operator) DeleteSchedule(ctx context.Context, name string) error {
	return o.Record(ctx, DeleteSchedule, name, o.desk.Engine.DeleteSchedule(ctx, name))
}

// CreateKey is [apikey.Store.Create].
func (o Operator) CreateKey(ctx context.Context, name string, scopes []apikey.Scope) (key apikey.Key, secret string, err error) {
	key, secret, err = o.desk.Keys.Create(ctx, name, scopes)
	return key, secret, o.Record(ctx, CreateKey, name, err)
}

// RevokeKey is [apikey.Store.Revoke].
func (o Operator) RevokeKey(ctx context.Context, name string) error {
	return o.Record(ctx, RevokeKey, name, o.desk.Keys.Revoke(ctx, name))
}
