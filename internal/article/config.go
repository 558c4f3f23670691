package article

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/site"
	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/input"
)

// With no accounts or no sites in the configuration, there is one of this name.
// Until it is set up, the default account publishes in DefaultChannel of the default site.
const (
	Default        = "default"
	DefaultChannel = "news"
)

// Config is the section wechat of pawl.yaml.
type Config struct {
	Via         string `json:"via"`
	DefaultCron string `json:"default_cron"`
	// Concurrency is how many articles sync at once, and PageRate how fast public pages are fetched, on all nodes together.
	Concurrency int                      `json:"concurrency"`
	PageRate    pawl.Rate                `json:"page_rate"`
	Accounts    map[string]AccountConfig `json:"accounts"`
	Sites       map[string]site.Config   `json:"sites"`
}

// AccountConfig is an Official Account. One with no credentials takes pasted links and posted articles.
type AccountConfig struct {
	AppID          string `json:"app_id"`
	Secret         string `json:"secret"`
	Token          string `json:"token"`
	AESKey         string `json:"aes_key"`
	PreviousAESKey string `json:"previous_aes_key"`
	ForwardTo      string `json:"forward_to"`
	// Biz is the __biz of the account's links. Without it, that is learnt.
	Biz string `json:"biz"`
	// DailyQuota is how many calls a day each of the two freepublish endpoints gets.
	DailyQuota int `json:"daily_quota"`
}

func (c Config) withDefaults() Config {
	c.DefaultCron = cmp.Or(c.DefaultCron, "0 0 2 * * ?")
	c.Concurrency = cmp.Or(c.Concurrency, 8)
	c.PageRate = cmp.Or(c.PageRate, pawl.Rate{Limit: 1, Per: 2 * time.Second})
	if len(c.Accounts) == 0 {
		c.Accounts = map[string]AccountConfig{Default: {}}
	}
	if len(c.Sites) == 0 {
		c.Sites = map[string]site.Config{Default: {Builtin: &site.Builtin{Title: "公众号文章", Channels: map[string]string{DefaultChannel: "最新文章"}}}}
	}
	return c
}

// codes are safe in a path, a scope and a file's name.
var codes = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

func checkCode(field, code string) error {
	if code != "" && !codes.MatchString(code) {
		return input.Invalid(field, "must be 1 to 64 letters, digits or . _ -, the first a letter or digit")
	}
	return required(field, code)
}

func checkCron(field, cron string) error {
	_, err := pawl.Schedule{Cron: cron}.Ticks(time.Now(), 1)
	return renamed(field, err)
}

// Check returns a [*pawl.InvalidError] for the first fault, with its path from "wechat".
func (c Config) Check() error {
	c = c.withDefaults()
	if _, err := wechat.New(wechat.Options{Via: c.Via}); err != nil {
		return input.Invalid("wechat.via", "is not usable: %v", err)
	}
	faults := []error{
		checkCron("wechat.default_cron", c.DefaultCron),
		renamed("wechat.concurrency", pawl.Settings{Concurrency: c.Concurrency}.Check()),
		renamed("wechat.page_rate", pawl.Settings{Rate: c.PageRate}.Check()),
	}
	for _, code := range slices.Sorted(maps.Keys(c.Accounts)) {
		field := input.Field("wechat.accounts", code)
		faults = append(faults, checkCode(field, code), input.Within(field, c.Accounts[code].check()))
	}
	for _, code := range slices.Sorted(maps.Keys(c.Sites)) {
		field := input.Field("wechat.sites", code)
		faults = append(faults, checkCode(field, code), c.Sites[code].Check(field))
	}
	return cmp.Or(faults...)
}

func (a AccountConfig) check() error {
	switch {
	case a.Secret != "" && a.AppID == "":
		return input.Invalid("secret", "needs app_id")
	case a.AESKey != "" && (a.Token == "" || a.AppID == ""):
		return input.Invalid("aes_key", "needs token and app_id")
	case a.ForwardTo != "" && a.Token == "":
		return input.Invalid("forward_to", "needs token")
	case a.DailyQuota < 0:
		return input.Invalid("daily_quota", "must not be negative")
	}
	if _, err := a.callback(); err != nil {
		return input.Invalid("aes_key", "is not usable: %v", err)
	}
	if _, err := a.forwarder(); err != nil {
		return input.Invalid("forward_to", "is not usable: %v", err)
	}
	if a.Biz != "" && a.biz() == "" {
		return input.Invalid("biz", "must be the __biz of a link to one of the account's articles, such as MzA3MDM3NjE5NQ==")
	}
	return nil
}

func (a AccountConfig) biz() string {
	id, _ := content.NewID(a.Biz, "1", "1")
	return id.Biz
}

func (a AccountConfig) callback() (*wechat.Callback, error) {
	if a.Token == "" {
		return nil, nil
	}
	return wechat.NewCallback(wechat.CallbackOptions{Token: a.Token, AppID: a.AppID, AESKey: a.AESKey, PreviousAESKey: a.PreviousAESKey})
}

func (a AccountConfig) forwarder() (*wechat.Forwarder, error) {
	if a.ForwardTo == "" {
		return nil, nil
	}
	return wechat.NewForwarder(a.ForwardTo)
}
