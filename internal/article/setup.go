package article

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/site"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
)

// Setup links an account, or one of its channels, to a channel of a site.
type Setup struct {
	Account string `json:"webappcode"`
	Site    string `json:"syncWebappCode"`
	Channel string `json:"syncChannelCode"`
	Source  string `json:"wechatChannelCode" required:"false" doc:"An album's id, or the CMS's channel code. Empty means all articles."`
	Cron    string `json:"syncCron" required:"false"`
	Since   string `json:"since" required:"false" doc:"A date, or an RFC 3339 time. Lists are not followed further back."`
	Draft   bool   `json:"draft" required:"false"`

	id int64
}

// StoredSetup is a set-up as it stands.
type StoredSetup struct {
	ID string `json:"id"`
	Setup
	Enabled  int    `json:"syncEnabled" doc:"1 or 0, for the whole account."`
	Schedule string `json:"syncTimerRuleId" doc:"The name of its schedule."`
}

// mayBeAlbum reports whether the source is a number, as an album's id is, and some CMSs' codes are.
func (u Setup) mayBeAlbum() bool { return u.Source != "" && strings.Trim(u.Source, "0123456789") == "" }

func (u Setup) isAlbum() bool { return u.mayBeAlbum() && len(u.Source) >= 10 }

func (u Setup) stored(account accountRow) StoredSetup {
	return StoredSetup{strconv.FormatInt(u.id, 10), u, int(1 - account.disabled), u.scheduleName()}
}

// mostSpecific returns the oldest set-up for one of channels, or else the one for all.
func mostSpecific(setups []Setup, channels []string) (Setup, bool) {
	i := slices.IndexFunc(setups, func(u Setup) bool { return slices.Contains(channels, u.Source) })
	if i < 0 {
		return setupFor(setups, "")
	}
	return setups[i], true
}

func setupFor(setups []Setup, source string) (Setup, bool) {
	if i := slices.IndexFunc(setups, func(u Setup) bool { return u.Source == source }); i >= 0 {
		return setups[i], true
	}
	return Setup{}, false
}

type setupRow struct {
	id              int64
	account, source string
	settings        []byte
}

var (
	newSetups = query.NewTable("pawl_article_setups", "account, source, settings", func(r *setupRow) []any { return []any{&r.account, &r.source, &r.settings} })
	setupRows = query.NewTable("pawl_article_setups", "id, settings", func(r *setupRow) []any { return []any{&r.id, &r.settings} })
)

func readSetups(ctx context.Context, on query.On, account string) ([]Setup, error) {
	rows, err := setupRows.Select(ctx, on, "WHERE account = ? ORDER BY id", account)
	setups := make([]Setup, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		setups[i].id, err = rows[i].id, json.Unmarshal(rows[i].settings, &setups[i])
	}
	return setups, err
}

// parseTime reads a time, or a date in zone. Empty text is the zero time.
func parseTime(field, text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC3339} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, nil
		}
	}
	if text == "" {
		return time.Time{}, nil
	}
	return time.Time{}, input.Invalid(field, "must be a date such as 2026-01-31, or an RFC 3339 time")
}

func (s *Service) since(u Setup) time.Time {
	t, _ := parseTime("since", u.Since, s.siteZone)
	return t
}

// siteCheckTimeout keeps a site that hangs from holding up a set-up.
const siteCheckTimeout = 8 * time.Second

func (s *Service) checkSetup(ctx context.Context, u Setup) error {
	_, unknown := s.Account(u.Account)
	_, badSince := parseTime("since", u.Since, s.siteZone)
	err := cmp.Or(checkCode("webappcode", u.Account), unknown, checkCode("syncWebappCode", u.Site),
		required("syncChannelCode", u.Channel), checkSource(u.Source), checkCron("syncCron", u.Cron), badSince)
	if err != nil {
		return err
	}
	publisher, found := s.sites.Publisher(u.Site)
	if !found {
		return fmt.Errorf("site %q: %w under wechat.sites in the configuration file", u.Site, pawl.ErrNotFound)
	}
	ctx, cancel := context.WithTimeout(ctx, siteCheckTimeout)
	defer cancel()
	err = publisher.Check(ctx, u.Channel)
	if fault, ok := errors.AsType[*site.Error](err); ok && fault.Permanent {
		return input.Invalid("syncChannelCode", "cannot be published to: %v", err)
	}
	if _, invalid := errors.AsType[*pawl.InvalidError](err); invalid {
		return renamed("syncChannelCode", err)
	}
	if err != nil { // articles will be retried, so a site that is down is no reason to refuse
		s.log.Warn("a site could not be checked for its set-up", "site", u.Site, "error", err)
	}
	return nil
}

func required(field, text string) error {
	if strings.TrimSpace(text) == "" {
		return input.Invalid(field, "is required")
	}
	return nil
}

func checkSource(source string) error {
	if source == "" {
		return nil
	}
	return checkCode("wechatChannelCode", source)
}

// SetUp stores a set-up in place of any for the same account and source,
// enables the account, makes the schedule, and starts a first round.
func (s *Service) SetUp(ctx context.Context, u Setup) (StoredSetup, error) {
	u.Cron = cmp.Or(strings.TrimSpace(u.Cron), s.config.DefaultCron)
	if err := s.checkSetup(ctx, u); err != nil {
		return StoredSetup{}, err
	}
	if err := s.configureQueues(ctx); err != nil {
		return StoredSetup{}, err
	}
	err := s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) (err error) {
		if err := ch.setDisabled(ctx, u.Account, 0); err != nil {
			return err
		}
		if u, err = ch.storeSetup(ctx, u, "settings = new.settings"); err != nil {
			return err
		}
		return ch.startRound(ctx, round{Account: u.Account, Source: u.Source, Reason: byHand})
	})
	if err != nil {
		return StoredSetup{}, err
	}
	return u.stored(accountRow{}), s.schedule(ctx, u.Account)
}

// storeSetup needs the account's lock.
func (ch *change) storeSetup(ctx context.Context, u Setup, onConflict string) (Setup, error) {
	settings, err := json.Marshal(u)
	if err == nil {
		err = newSetups.Upsert(ctx, ch.tx, []setupRow{{account: u.Account, source: u.Source, settings: settings}}, 2, onConflict)
	}
	if err != nil {
		return u, err
	}
	setups, err := readSetups(ctx, ch.tx, u.Account)
	u, _ = setupFor(setups, u.Source)
	return u, err
}

// setUpDefault links the default account to the default site when it is first used.
func (s *Service) setUpDefault(ctx context.Context, code string) error {
	publisher, found := s.sites.Publisher(Default)
	if code != Default || !found {
		return nil
	}
	if setups, err := readSetups(ctx, s.store, code); err != nil || len(setups) > 0 {
		return err
	}
	if err := s.configureQueues(ctx); err != nil {
		return err
	}
	if err := publisher.Check(ctx, DefaultChannel); err != nil {
		s.log.Warn("the default site could not be checked", "error", err)
	}
	err := s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
		if _, err := readAccount(ctx, ch.tx, code, "{lock}"); err != nil {
			return err
		}
		_, err := ch.storeSetup(ctx, Setup{Account: code, Site: Default, Channel: DefaultChannel, Cron: s.config.DefaultCron}, "settings = old.settings")
		return err
	})
	if err != nil {
		return err
	}
	return s.schedule(ctx, code)
}

// RemoveSetup ends a set-up and its schedule. Its posts stay.
func (s *Service) RemoveSetup(ctx context.Context, code, source string) error {
	if err := checkSource(source); err != nil {
		return err
	}
	setups, err := readSetups(ctx, s.store, code)
	u, found := setupFor(setups, source)
	if !found {
		return cmp.Or(err, fmt.Errorf("the set-up: %w", pawl.ErrNotFound))
	}
	// The schedule goes first: a start puts it back if the set-up is still there.
	if err := s.unschedule(ctx, u); err != nil {
		return err
	}
	return s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
		return query.Delete(ctx, ch.tx, setupRows, []int64{u.id})
	})
}

func (ch *change) setDisabled(ctx context.Context, code string, disabled int64) error {
	_, err := query.Exec(ctx, ch.tx, "UPDATE pawl_article_accounts SET disabled = ? WHERE name = ?", disabled, code)
	return err
}

// Enable turns an account's sync on or off. While it is off, articles are noted and wait as pending.
func (s *Service) Enable(ctx context.Context, code string, on bool) error {
	if err := s.setUpDefault(ctx, code); err != nil {
		return err
	}
	return s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
		if setups, err := readSetups(ctx, ch.tx, code); len(setups) == 0 {
			return cmp.Or(err, notSetUp(code))
		}
		if !on {
			return ch.setDisabled(ctx, code, 1)
		}
		if err := ch.setDisabled(ctx, code, 0); err != nil {
			return err
		}
		return ch.startRound(ctx, round{Account: code, Reason: byEnabling})
	})
}

func notSetUp(code string) error {
	return fmt.Errorf("a set-up for account %s: %w", code, pawl.ErrNotFound)
}
