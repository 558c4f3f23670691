package article

import (
	"context"
	"errors"
	"fmt"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/wechat"
)

// ErrNoCredentials is returned for the test of an account that has no app_id and secret.
var ErrNoCredentials = errors.New("the account has no credentials, so it takes only pasted links and posted articles")

// Probe asks WeChat for an account's token, which tests its credentials and this machine's
// address and spends no quota. It needs no database. A failure says what to do.
func Probe(ctx context.Context, config Config, code string) error {
	account := config.Accounts[code]
	if account.Secret == "" {
		return ErrNoCredentials
	}
	client, err := wechat.New(wechat.Options{Via: config.Via})
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Account(account.AppID, account.Secret).Check(ctx)
}

// Plainly returns what an operator should be told of a failure.
func Plainly(failure error) string {
	if text := advice(failure); text != "" {
		return text
	}
	return failure.Error()
}

// Test is the result of trying an account's credentials, and then each of its lists. Nil means that it works.
type Test struct{ Token, List, Statistics error }

// TestAccount tries one of [Service.Accounts], which spends one call of each list's quota.
func (s *Service) TestAccount(ctx context.Context, code string) (t Test) {
	if t.Token = Probe(ctx, s.config, code); t.Token != nil {
		return t
	}
	a := s.accounts[code]
	t.List = s.metered(ctx, a, wechat.PathPublished, func() error {
		_, err := a.api.Published(ctx, 0, false)
		return err
	})
	if _, _, t.Statistics = s.listDay(ctx, a, wechat.LatestStatisticsDay(s.store.Now())); notReady(t.Statistics) {
		t.Statistics = nil
	}
	return t
}

// TestSite says what would keep posts off a site.
func (s *Service) TestSite(ctx context.Context, code string) error {
	publisher, found := s.sites.Publisher(code)
	if !found {
		return fmt.Errorf("site %.64q: %w", code, pawl.ErrNotFound)
	}
	ctx, cancel := context.WithTimeout(ctx, siteCheckTimeout)
	defer cancel()
	return publisher.Check(ctx, "")
}
