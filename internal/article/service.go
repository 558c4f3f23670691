// Package article keeps a website in step with a WeChat Official Account.
//
// Callbacks, lists, albums and people all report sightings. Each article gets
// one row in the log however it was sighted (identity.go), and a chain of the
// engine's jobs takes that row to its site (flow.go). A set-up's schedule starts
// rounds, which scan the lists and look again at what is waiting or recent.
package article

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/site"
	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/cron"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/system"
)

var (
	syncQueue    = system.Reserve("wechat.sync")
	pageQueue    = system.Reserve("wechat.pages")
	messageQueue = system.Reserve("wechat.messages")
	scanQueue    = system.Reserve("wechat.scans")
	roundQueue   = system.Reserve("wechat.rounds")
)

// Options are what the service needs of its node.
type Options struct {
	Engine *pawl.Client
	Log    *slog.Logger
	// Timezone is that of crons and dates. If it is empty, crons and the log are in UTC, and articles are dated in China.
	Timezone string
	// Database is the URL of the engine's store, and PublicURL the address by which the world reaches Pawl.
	Database, PublicURL string
}

// Service is the sync on one node. It is safe for concurrent use.
type Service struct {
	engine   *pawl.Client
	store    *db.Store
	log      *slog.Logger
	config   Config
	client   *wechat.Client
	accounts map[string]*account
	sites    *site.Sites
	timezone string
	// logZone divides the log into days, and siteZone dates articles.
	logZone, siteZone *time.Location
	publicURL         string

	syncs, pages, messages *pawl.Queue[step]
	scans                  *pawl.Queue[string]
	rounds                 *pawl.Queue[round]
}

// Open migrates the tables and adds the handlers to the engine, which must not be running yet. It calls nobody.
func Open(ctx context.Context, config Config, options Options) (_ *Service, err error) {
	s := &Service{
		engine: options.Engine, store: options.Engine.Store(), log: options.Log, config: config.withDefaults(),
		accounts: map[string]*account{}, timezone: options.Timezone, publicURL: options.PublicURL, siteZone: wechat.China,
	}
	if s.logZone, err = cron.Zone(options.Timezone); err != nil {
		return nil, err
	} else if options.Timezone != "" {
		s.siteZone = s.logZone
	}
	if err := tables.Ensure(ctx, s.store); err != nil {
		return nil, err
	}
	if s.client, err = wechat.New(wechat.Options{Via: config.Via, Now: s.store.Now}); err != nil {
		return nil, err
	}
	if err := s.openAccounts(ctx); err != nil {
		return nil, err
	}
	s.sites, err = site.Open(ctx, s.config.Sites, site.Options{
		Client: s.engine, Store: s.store, Database: options.Database, PublicURL: options.PublicURL, Location: s.siteZone, Log: s.log,
	})
	if err != nil {
		return nil, err
	}
	s.handleQueues()
	if err := s.declare(ctx, len(config.Accounts)+len(config.Sites) > 0); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// declare stores the queues' settings and the schedules. An installation that does not use the service gets none.
func (s *Service) declare(ctx context.Context, configured bool) error {
	setups, err := query.Value[int64](ctx, s.store, "SELECT COUNT(*) FROM pawl_article_setups")
	if err != nil || setups == 0 && !configured {
		return err
	}
	err = s.configureQueues(ctx)
	for code := range s.accounts {
		err = cmp.Or(err, s.schedule(ctx, code))
	}
	return err
}

func (s *Service) configureQueues(ctx context.Context) error {
	retry, limit := pawl.Retry(time.Minute, 5*time.Minute, 30*time.Minute), pawl.Timeout(15*time.Minute)
	brief, rate := pawl.Retention(24*time.Hour), s.config.PageRate
	for queue, options := range map[string][]pawl.QueueOption{
		syncQueue:    {retry, limit, pawl.Concurrency(s.config.Concurrency)},
		pageQueue:    {retry, limit, brief, pawl.Concurrency(1), pawl.RateLimit(rate.Limit, rate.Per)},
		messageQueue: {retry, limit, brief},
		scanQueue:    {retry, brief},
		roundQueue:   {retry, brief},
	} {
		var settings pawl.Settings
		for _, option := range options {
			option(&settings)
		}
		if err := s.engine.Configure(system.Allow(ctx), queue, settings); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) handleQueues() {
	s.syncs, s.pages = pawl.NewQueue[step](s.engine, syncQueue), pawl.NewQueue[step](s.engine, pageQueue)
	s.messages = pawl.NewQueue[step](s.engine, messageQueue)
	s.scans, s.rounds = pawl.NewQueue[string](s.engine, scanQueue), pawl.NewQueue[round](s.engine, roundQueue)
	for _, queue := range []string{syncQueue, pageQueue, messageQueue} {
		s.engine.Hook(queue, pawl.Hooks{OnSettle: s.settled})
	}
	s.syncs.Handle(func(ctx context.Context, job *pawl.Job[step]) error {
		if job.Payload.Mend {
			return s.mend(ctx, job)
		}
		return s.run(ctx, job, s.sync)
	}, pawl.Workers(s.config.Concurrency))
	s.pages.Handle(s.visit, pawl.Workers(1))
	s.messages.Handle(func(ctx context.Context, job *pawl.Job[step]) error { return s.run(ctx, job, s.readMessage) }, pawl.Workers(4))
	s.scans.Handle(s.scan, pawl.Workers(4))
	s.rounds.Handle(s.round, pawl.Workers(4))
}

// Close releases connections. Call it once the engine has stopped.
func (s *Service) Close() {
	s.sites.Close()
	s.client.Close()
	for _, a := range s.accounts {
		if a.forwarder != nil {
			a.forwarder.Close()
		}
	}
}

// Sites returns the sites, whose handlers serve the built-in ones and the media.
func (s *Service) Sites() *site.Sites { return s.sites }

// PublicURL returns the address by which the world reaches Pawl, or "".
func (s *Service) PublicURL() string { return s.publicURL }

// renamed gives an [*pawl.InvalidError] another field.
func renamed(field string, err error) error {
	if invalid, ok := errors.AsType[*pawl.InvalidError](err); ok {
		return input.Invalid(field, "%s", invalid.Reason)
	}
	return err
}

// giveUp keeps work that the next round repeats from ending as a dead letter. A warning shows it instead.
func giveUp(job *pawl.Lease, failure error) error {
	if failure != nil && job.Last {
		return pawl.Cancel(Plainly(failure))
	}
	return failure
}
