package console

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/nicksnyder/go-i18n/v2/i18n"
	tags "golang.org/x/text/language"

	"github.com/pawl/pawl/internal/cron"
)

// language is named by Code in addresses and in message files, and by Tag in HTML.
type language struct{ Code, Tag, Name string }

var (
	languages = []language{{"en", "en", "English"}, {"zh", "zh-Hans", "中文"}}
	themes    = []string{"system", "light", "dark"}
)

const (
	doneCookie = "pawl_done"
	// zoneCookie is set by the page's script.
	zoneCookie     = "pawl_zone"
	preferenceLife = 365 * 24 * time.Hour
)

// A feature's messages are in messages/NAME.CODE.yaml.
//
//go:embed messages/*.yaml
var messageFiles embed.FS

var bundle = sync.OnceValue(func() *i18n.Bundle {
	b := i18n.NewBundle(tags.English)
	b.RegisterUnmarshalFunc("yaml", yaml.Unmarshal)
	for _, name := range must(fs.Glob(messageFiles, "messages/*")) {
		must(b.LoadMessageFileFS(messageFiles, name))
	}
	return b
})

// must is for embedded files, whose faults any test finds.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("console: %v", err))
	}
	return value
}

func (c *call) readPreferences() {
	wanted := []string{c.cookie("pawl_lang")}
	accepted, _, _ := tags.ParseAcceptLanguage(c.request.Header.Get("Accept-Language"))
	for _, tag := range accepted {
		base, _ := tag.Base()
		wanted = append(wanted, base.String())
	}
	c.language = languages[0]
	for _, code := range slices.Backward(wanted) {
		if i := slices.IndexFunc(languages, func(l language) bool { return l.Code == code }); i >= 0 {
			c.language = languages[i]
		}
	}
	c.localizer = i18n.NewLocalizer(bundle(), c.language.Code)
	var err error
	if c.zone, err = cron.Zone(cmp.Or(c.cookie(zoneCookie), c.console.Desk.Timezone)); err != nil {
		c.zone = time.UTC
	}
}

func (c *call) theme() string { return themes[max(0, slices.Index(themes, c.cookie("pawl_theme")))] }

// savePreferences takes ?lang= and ?theme= on any page, and reports whether it has answered.
func (c *call) savePreferences() bool {
	if !c.isGet() || !c.query.Has("lang") && !c.query.Has("theme") {
		return false
	}
	for _, name := range []string{"lang", "theme"} {
		if value, _, _ := strings.Cut(c.query.Get(name), "-"); value != "" {
			c.setCookie("pawl_"+name, clip(16, value), preferenceLife)
		}
	}
	_ = c.redirect(ownPage(c.here("lang", "", "theme", "")))
	return true
}

// translate returns a message, filled from pairs of names and values. A value
// named Count chooses the plural form.
func (c *call) translate(id string, pairs ...any) (string, error) {
	config, values := &i18n.LocalizeConfig{MessageID: id}, make(map[string]any, len(pairs)/2)
	for i := 0; i+1 < len(pairs); i += 2 {
		name, value := fmt.Sprint(pairs[i]), pairs[i+1]
		if name == "Count" {
			config.PluralCount, value = value, number(value)
		}
		values[name] = value
	}
	config.TemplateData = values
	text, err := c.localizer.Localize(config)
	if text != "" { // a message with one form serves every count
		return text, nil
	}
	return "", err
}

// t is translate for handlers. A message that is missing shows as its id.
func (c *call) t(id string, pairs ...any) string {
	text, err := c.translate(id, pairs...)
	if err != nil {
		c.console.Log.Error("the console lacks a message", "error", err)
		return id
	}
	return text
}

// takeDone returns the message that the last action left, and clears it.
func (c *call) takeDone() string {
	name := c.cookie(doneCookie)
	if name == "" || c.request.Header.Get("HX-Request") != "" {
		return ""
	}
	c.setCookie(doneCookie, "", -time.Second)
	text, _ := c.translate("done." + name)
	return text
}
