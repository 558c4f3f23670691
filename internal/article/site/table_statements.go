package site

import (
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/usertable"
)

// A withdrawal has no article at hand, so its statements have fewer parameters.
var (
	keyParameters  = []string{"info_id", "channel", "webappcode", "site", "now", "now_unix"}
	postParameters = append(slices.Clone(keyParameters),
		"title", "author", "summary", "html", "markdown", "cover", "images", "source_url", "published_at", "published_unix", "draft")
)

type statement struct {
	*usertable.Statement
	field string
}

// script is the statements of a [Table].
type script struct{ publish, update, withdraw, exists []statement }

func (t *Table) parse(kind backend.Kind) (s script, err error) {
	list := func(name string, texts []string, known []string) (parsed []statement) {
		for i, text := range texts {
			field := name
			if len(texts) > 1 {
				field = input.Field(name, strconv.Itoa(i))
			}
			one, failed := usertable.ParseStatement(kind, text, known...)
			if failed != nil && err == nil {
				err = input.Invalid(field, "%v", failed)
			}
			parsed = append(parsed, statement{one, field})
		}
		return parsed
	}
	s.publish, s.update = list("publish", t.Publish, postParameters), list("update", t.Update, postParameters)
	s.withdraw = list("withdraw", t.Withdraw, keyParameters)
	if t.Exists != "" {
		s.exists = list("exists", []string{t.Exists}, keyParameters)
	}
	return s, err
}

// upserts reports whether publish can run again: each INSERT in it says what
// becomes of a row that is there, and one at least changes that row.
func (s script) upserts() (changes bool) {
	for _, one := range s.publish {
		replaces := one.Says("DO", "UPDATE") || one.Says("ON", "DUPLICATE", "KEY") || one.Says("REPLACE", "INTO")
		ignores := one.Says("DO", "NOTHING") || one.Says("INSERT", "IGNORE") || one.Says("OR", "IGNORE")
		if !replaces && !ignores && (one.Says("INSERT") || !one.Says("UPDATE") && !one.Says("DELETE")) {
			return false
		}
		changes = changes || replaces
	}
	return changes
}

func (t *tableSite) setTime(values usertable.Values, asText, asUnix string, at time.Time) {
	layout := time.DateTime
	if t.kind == backend.Postgres {
		layout += "-07:00" // a column without a zone ignores it
	}
	values[asText], values[asUnix] = at.In(t.options.Location).Format(layout), strconv.FormatInt(at.Unix(), 10)
}

func (t *tableSite) keyValues(post Post, channel string) usertable.Values {
	values := usertable.Values{"info_id": post.ID, "channel": channel, "webappcode": post.Account, "site": t.code}
	t.setTime(values, "now", "now_unix", t.options.Store.Now())
	return values
}

func (t *tableSite) postValues(post Post) (usertable.Values, error) {
	html, images, err := post.render(t.served)
	if err != nil {
		return nil, err
	}
	values := t.keyValues(post, post.Channel)
	values["title"], values["author"], values["summary"], values["source_url"] = post.Title, post.Author, post.Summary, post.SourceURL
	list, _ := json.Marshal(images)
	values["html"], values["cover"], values["images"] = html, post.address(post.Cover, t.served), string(list)
	t.setTime(values, "published_at", "published_unix", post.PublishedAt)
	if values["draft"] = "0"; post.Draft {
		values["draft"] = "1"
	}
	if slices.ContainsFunc(slices.Concat(t.publish, t.update), func(s statement) bool { return s.Uses("markdown") }) {
		values["markdown"], err = post.convert(content.Markdown, post.target(t.served))
	}
	return values, err
}
