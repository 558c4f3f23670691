package site

import (
	"cmp"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/site/builtin"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/webhook"
)

// Config is one entry of wechat.sites. It names exactly one kind.
type Config struct {
	Builtin   *Builtin   `json:"builtin"`
	WordPress *WordPress `json:"wordpress"`
	Markdown  *Markdown  `json:"markdown"`
	Table     *Table     `json:"table"`
	Webhook   *Webhook   `json:"webhook"`
}

// Builtin is a site that Pawl serves.
type Builtin = builtin.Config

// WordPress is a site's address, and a user with an application password.
type WordPress struct {
	URL      string `json:"url"`
	User     string `json:"user"`
	Password string `json:"password"`
}

// Markdown is a folder that a static site's generator reads.
type Markdown struct {
	Dir string `json:"dir"`
	// Layout is hugo, the default, or hexo.
	Layout string `json:"layout"`
}

// Table is a CMS whose tables Pawl writes.
type Table struct {
	// Database is a URL, or empty for Pawl's own.
	Database string     `json:"database"`
	Publish  Statements `json:"publish"`
	Update   Statements `json:"update"`
	Withdraw Statements `json:"withdraw"`
	// Exists is a query that returns a row if the CMS has the article.
	Exists string `json:"exists"`
	// Rebuild is a URL that regenerates a channel.
	Rebuild string `json:"rebuild"`
	// Secret signs the calls to Rebuild. It is optional.
	Secret string `json:"secret"`
}

// Statements is one SQL statement, or a list of them.
type Statements []string

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Statements) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]string)(s)) == nil {
		return nil
	}
	*s = make(Statements, 1)
	if json.Unmarshal(data, &(*s)[0]) != nil {
		return errors.New("must be a statement, or a list of statements")
	}
	return nil
}

// Webhook is an endpoint that is sent signed posts.
type Webhook struct {
	URL     string        `json:"url"`
	Secret  string        `json:"secret"`
	Timeout pawl.Duration `json:"timeout"`
}

// Kind returns "builtin", "wordpress", "markdown", "table" or "webhook", or "" unless exactly one is named.
func (c Config) Kind() (kind string) {
	for name, named := range map[string]bool{
		"builtin": c.Builtin != nil, "wordpress": c.WordPress != nil, "markdown": c.Markdown != nil,
		"table": c.Table != nil, "webhook": c.Webhook != nil,
	} {
		if named && kind != "" {
			return ""
		} else if named {
			kind = name
		}
	}
	return kind
}

// Check returns a [*pawl.InvalidError] for the first fault. field is the path
// of the entry, such as "wechat.sites.news".
func (c Config) Check(field string) error {
	var err error
	switch c.Kind() {
	case "builtin":
		err = oneOf("language", c.Builtin.Language, "zh", "en")
	case "wordpress":
		err = c.WordPress.check()
	case "markdown":
		err = cmp.Or(required("dir", c.Markdown.Dir), oneOf("layout", c.Markdown.Layout, "hugo", "hexo"))
	case "table":
		err = c.Table.check()
	case "webhook":
		_, err = c.Webhook.sender()
	default:
		return input.Invalid(field, "must name one of builtin, wordpress, markdown, table and webhook")
	}
	return input.Within(input.Field(field, c.Kind()), err)
}

// Resolve makes the entry's paths relative to dir, the folder of the configuration file.
func (c Config) Resolve(dir string) {
	if c.Markdown != nil && c.Markdown.Dir != "" && !filepath.IsAbs(c.Markdown.Dir) {
		c.Markdown.Dir = filepath.Join(dir, c.Markdown.Dir)
	}
	if c.Table != nil {
		if kind, path, err := dburl.Parse(c.Table.Database); err == nil && kind == backend.SQLite && !filepath.IsAbs(path) {
			c.Table.Database = "sqlite:" + filepath.Join(dir, path)
		}
	}
}

func (w *WordPress) check() error {
	if u, err := url.Parse(w.URL); err == nil && u.User != nil {
		return input.Invalid("url", "must hold no user or password")
	}
	return cmp.Or(webAddress("url", w.URL), required("user", w.User), required("password", w.Password))
}

func (t *Table) check() error {
	if len(t.Publish) == 0 {
		return input.Invalid("publish", "is required")
	}
	if t.Rebuild != "" {
		if _, err := t.rebuilder("channel"); err != nil {
			return err
		}
	}
	if t.Database != "" {
		kind, _, err := dburl.Parse(t.Database)
		if err != nil {
			return input.Invalid("database", "must be postgres://..., mysql://... or sqlite: and the path of a file")
		}
		_, err = t.parse(kind)
		return err
	}
	// Pawl's own database may yet be named by a flag, so [Open] has the last word.
	var err error
	for _, kind := range []backend.Kind{backend.SQLite, backend.MySQL, backend.Postgres} {
		if _, err = t.parse(kind); err == nil {
			break
		}
	}
	return err
}

func (w *Webhook) sender() (*webhook.Sender, error) {
	sender, err := webhook.New(w.URL, w.Secret, time.Duration(w.Timeout))
	if err != nil {
		field, reason, _ := strings.Cut(err.Error(), ": ")
		return nil, input.Invalid(field, "%s", reason)
	}
	return sender, nil
}

func required(field, value string) error {
	if strings.TrimSpace(value) == "" {
		return input.Invalid(field, "is required")
	}
	return nil
}

func oneOf(field, value, usual, other string) error {
	if value != "" && value != usual && value != other {
		return input.Invalid(field, "must be %s or %s", usual, other)
	}
	return nil
}

func webAddress(field, text string) error {
	if u, err := url.Parse(text); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return input.Invalid(field, "must be an http:// or https:// address with a host")
	}
	return nil
}
