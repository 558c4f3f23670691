package article

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/query"
)

// text is an article's clean content. Its media have their original addresses.
type text struct {
	Title     string           `json:"title"`
	Author    string           `json:"author,omitempty"`
	Summary   string           `json:"summary,omitempty"`
	Cover     string           `json:"cover,omitempty"`
	SourceURL string           `json:"source_url,omitempty"`
	Media     []content.Medium `json:"media,omitempty"`
	// Unresolved has the addresses of media that were left out, since they lead nowhere.
	Unresolved []string `json:"unresolved,omitempty"`
	HTML       string   `json:"-"`
}

func (t text) with(body content.Body) text {
	t.HTML, t.Media, t.Unresolved, t.Summary = body.HTML, body.Media, body.Unresolved, cmp.Or(t.Summary, body.Excerpt)
	return t
}

// reading is what a source gave for an article.
type reading struct {
	// state is Live, or says that the article is gone.
	state content.State
	text
	published time.Time
	// partial marks the API's plain text, which may be only the caption of a picture post.
	partial bool
}

func (r *reading) mark() string {
	if r.state.Gone() {
		return string(r.state)
	}
	return digest(append([]string{r.Title, r.Author, r.Summary, r.Cover, r.SourceURL, r.HTML}, r.Unresolved...)...)
}

type textRow struct {
	id            int64
	heading, html []byte
}

var textRows = query.NewTable("pawl_article_texts", "id, heading, html", func(r *textRow) []any { return []any{&r.id, &r.heading, &r.html} })

var errNoText = errors.New("the article's text has not been read")

func loadText(ctx context.Context, on query.On, id int64) (t text, err error) {
	rows, err := textRows.Select(ctx, on, "WHERE id = ?", id)
	if len(rows) == 0 {
		return t, cmp.Or(err, errNoText)
	}
	t.HTML = string(rows[0].html)
	return t, json.Unmarshal(rows[0].heading, &t)
}

// absorb takes a reading from the source whose mark is *last, and reports
// whether the site should change.
//
// The API and the page word one article a little differently, so each is
// compared only with itself. A source's first reading of a known article is no edit.
func (ch *change) absorb(ctx context.Context, e *entry, last *string, r *reading) (changed bool, err error) {
	before, state := *last, e.state()
	first, asked := !e.wasRead(), e.Reread
	*last, e.Reread = r.mark(), false
	if e.Published.IsZero() || first && !r.published.IsZero() {
		e.Published = cmp.Or(r.published, ch.now)
	}
	if first || last == &e.Seen.Page {
		e.planCheck(ch.now)
	}
	switch {
	case r.state.Gone():
		return first || asked || e.state() != state, nil
	case !first && !asked && before == *last, r.partial && e.Seen.Page != "":
		return false, nil
	case e.Partial:
	case !first && !asked && before == "":
		// The API is trusted to have caught an edit since the page was read, and not the reverse.
		stored, err := loadText(ctx, ch.tx, e.id)
		if !errors.Is(err, errNoText) && (err != nil || last == &e.Seen.Page || stored.Title == r.Title && stored.HTML == r.HTML) {
			return false, err
		}
	}
	e.Title, e.Partial = r.Title, r.partial
	heading, err := json.Marshal(r.text)
	if err != nil {
		return false, err
	}
	return true, textRows.Upsert(ctx, ch.tx, []textRow{{e.id, heading, []byte(r.HTML)}}, 1, "heading = new.heading, html = new.html")
}
