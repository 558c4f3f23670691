package article

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
)

// account is what the file says of an account. api, callback and forwarder are nil without their settings.
type account struct {
	code      string
	biz       string
	quota     int64
	api       *wechat.Account
	callback  *wechat.Callback
	forwarder *wechat.Forwarder
}

// hasAPI is false for an account that has left the file, too.
func (a *account) hasAPI() bool { return a != nil && a.api != nil }

// accountRow is what the database says of an account.
type accountRow struct {
	name, biz                string
	disabled, guessed, asked int64
	progress                 []byte
}

var accountRows = query.NewTable("pawl_article_accounts", "name, disabled, biz, guessed, asked, progress",
	func(r *accountRow) []any {
		return []any{&r.name, &r.disabled, &r.biz, &r.guessed, &r.asked, &r.progress}
	})

func (s *Service) openAccounts(ctx context.Context) (err error) {
	var rows []accountRow
	for _, code := range slices.Sorted(maps.Keys(s.config.Accounts)) {
		c := s.config.Accounts[code]
		a := &account{code: code, biz: c.biz(), quota: int64(cmp.Or(c.DailyQuota, 100))}
		if c.Secret != "" {
			a.api = s.client.Account(c.AppID, c.Secret)
		}
		if a.callback, err = c.callback(); err != nil {
			return err
		}
		if a.forwarder, err = c.forwarder(); err != nil {
			return err
		}
		s.accounts[code], rows = a, append(rows, accountRow{name: code})
	}
	return s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
		_, err := accountRows.InsertMissing(ctx, ch.tx, rows)
		return err
	})
}

func readAccount(ctx context.Context, on query.On, code, locking string) (accountRow, error) {
	rows, err := accountRows.Select(ctx, on, "WHERE name = ? "+locking, code)
	if len(rows) == 0 {
		return accountRow{}, cmp.Or(err, fmt.Errorf("account %s: %w", code, pawl.ErrNotFound))
	}
	return rows[0], nil
}

// Account returns the code of the account that a caller means: the one named, or the only one.
func (s *Service) Account(code string) (string, error) {
	all := slices.Sorted(maps.Keys(s.accounts))
	switch {
	case code == "" && len(all) == 1:
		return all[0], nil
	case code == "":
		return "", input.Invalid("webappcode", "is required")
	case s.accounts[code] == nil:
		return "", fmt.Errorf("account %.64q: %w under wechat.accounts in the configuration file", code, pawl.ErrNotFound)
	}
	return code, nil
}

// knownBiz returns the account's __biz, or "". guessed reports that no sure source gave it.
func (s *Service) knownBiz(ctx context.Context, on query.On, code string) (biz string, guessed bool, err error) {
	if a := s.accounts[code]; a != nil && a.biz != "" {
		return a.biz, false, nil
	}
	row, err := readAccount(ctx, on, code, "")
	return row.biz, row.guessed != 0, err
}

// learnBiz takes the __biz from a link that WeChat gave for the account itself.
func (ch *change) learnBiz(ctx context.Context, code, biz string) error {
	known, guessed, err := ch.knownBiz(ctx, ch.tx, code)
	if err != nil || biz == "" || known == biz && !guessed {
		return err
	}
	_, err = query.Exec(ctx, ch.tx, "UPDATE pawl_article_accounts SET biz = ?, guessed = 0 WHERE name = ?", biz, code)
	return err
}

// advice is what to do about a failure that needs the operator, or "".
func advice(err error) string {
	if fault := wechat.AsError(err); fault != nil {
		return strings.TrimSpace(fault.Advice())
	}
	return ""
}
