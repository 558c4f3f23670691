package article

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
)

//go:embed migrations/*.sql
var migrations embed.FS

var tables = schema.Define("articles", migrations)

// Status is where an article is in its sync.
type Status int

// The statuses, as the API numbers them.
const (
	Pending Status = iota
	Syncing
	Success
	Failed
	Retrying
)

func (s Status) String() string {
	return [...]string{"pending", "syncing", "success", "failed", "retrying"}[s]
}

// Cause says why an article waits, or why its sync failed.
type Cause string

// The causes.
const (
	causeDisabled     Cause = "disabled"
	causeNoSetup      Cause = "no_setup"
	causeVerification Cause = "verification"
	causePassing      Cause = "passing"
	causeLasting      Cause = "lasting"
)

// entry is an article's row in the log.
type entry struct {
	id, job                   int64
	account                   string
	status                    Status
	cause                     Cause
	created, updated, checkAt int64
	details
	// stored is the row as the database has it.
	stored entryRow
}

type details struct {
	InfoID string `json:"info_id"`
	// Identity is zero until the page of a short link is read, and for an article from a CMS.
	Identity content.ID `json:"identity,omitzero"`
	Link     string     `json:"link,omitempty"`
	// Message is the API's article_id, if the API can give the text.
	Message string `json:"message,omitempty"`
	// Hint is set until the article is known to be the account's own.
	Hint *hint `json:"hint,omitempty"`
	// Own is set if an authenticated callback announced it, so its page can teach the account's __biz.
	Own bool `json:"own,omitempty"`

	Title     string    `json:"title,omitempty"`
	Published time.Time `json:"published,omitzero"`
	// Channels are the account's albums, or the CMS's channel, that the article is in.
	Channels []string `json:"channels,omitempty"`
	// Seen has what each source last gave: a digest, or the state of an article that is gone.
	Seen seen `json:"seen,omitzero"`
	// Partial is set while the text is one that only the page can complete.
	Partial bool `json:"partial,omitempty"`
	// Withheld is set once a person has taken the article off the site.
	Withheld bool `json:"withheld,omitempty"`
	// Watched is when the article stops being checked for edits.
	Watched time.Time `json:"watched,omitzero"`

	Priority int `json:"priority,omitempty"`
	// Reread has the text fetched again, and Resend has it sent even if it is the same.
	Reread bool `json:"reread,omitempty"`
	Resend bool `json:"resend,omitempty"`

	Retries   int       `json:"retries,omitempty"`
	RetriedAt time.Time `json:"retried_at,omitzero"`
	Waits     int       `json:"waits,omitempty"`
	Error     string    `json:"error,omitempty"`
	Missing   missing   `json:"missing,omitzero"`
	Post      placed    `json:"post,omitzero"`
}

type seen struct {
	API  string `json:"api,omitempty"`
	Page string `json:"page,omitempty"`
	CMS  string `json:"cms,omitempty"`
}

// state is gone if any source says so: the list can still hold an article whose page is banned.
func (e *entry) state() content.State {
	for _, mark := range []string{e.Seen.Page, e.Seen.API} {
		if state := content.State(mark); state.Gone() {
			return state
		}
	}
	return content.Live
}

// unwanted reports whether the site should not have the article.
func (e *entry) unwanted() bool { return e.Withheld || e.state().Gone() }

func (e *entry) wasRead() bool { return e.Seen != seen{} }

type entryRow struct {
	id, status, job, created, updated, checkAt int64
	account, cause                             string
	details                                    query.Raw
}

const entryColumns = "account, status, cause, job, created_at, updated_at, check_at, details"

func (r *entryRow) fields() []any {
	return []any{&r.account, &r.status, &r.cause, &r.job, &r.created, &r.updated, &r.checkAt, &r.details}
}

var (
	newEntries = query.NewTable("pawl_articles", entryColumns, (*entryRow).fields)
	entryRows  = query.NewTable("pawl_articles", "id, "+entryColumns, func(r *entryRow) []any { return append([]any{&r.id}, r.fields()...) })
)

func (e *entry) rows() ([]entryRow, error) {
	details, err := json.Marshal(e.details)
	return []entryRow{{e.id, int64(e.status), e.job, e.created, e.updated, e.checkAt, e.account, string(e.cause), query.Raw(details)}}, err
}

func selectEntries(ctx context.Context, on query.On, rest string, args ...any) ([]*entry, error) {
	rows, err := entryRows.Select(ctx, on, rest, args...)
	if err != nil {
		return nil, err
	}
	entries := make([]*entry, len(rows))
	for i, r := range rows {
		entries[i] = &entry{
			id: r.id, job: r.job, account: r.account, status: Status(r.status), cause: Cause(r.cause),
			created: r.created, updated: r.updated, checkAt: r.checkAt, stored: r,
		}
		if err := json.Unmarshal([]byte(r.details), &entries[i].details); err != nil {
			return nil, fmt.Errorf("read article %d: %w", r.id, err)
		}
	}
	return entries, nil
}

// oneEntry returns nil if there is none.
func oneEntry(ctx context.Context, on query.On, rest string, args ...any) (*entry, error) {
	entries, err := selectEntries(ctx, on, rest, args...)
	if len(entries) == 0 {
		return nil, err
	}
	return entries[0], nil
}

func lockEntry(ctx context.Context, tx query.On, id int64) (*entry, error) {
	return oneEntry(ctx, tx, "{primary} WHERE id = ? {lock}", id)
}

// save writes nothing if nothing changed, as in most of a scan.
func (ch *change) save(ctx context.Context, e *entry) error {
	rows, err := e.rows()
	if err != nil || rows[0] == e.stored {
		return err
	}
	e.stored = rows[0]
	return entryRows.Update(ctx, ch.tx, rows)
}

// digest is 32 characters that stand for parts.
func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
