package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// Check holds a source against its table, changes nothing, and says how many
// rows match. own is Pawl's database, or nil if there is none yet.
func Check(ctx context.Context, source Source, own *db.Store) (report string, err error) {
	p, err := newPlan(ctx, source)
	if err != nil {
		return "", err
	}
	warnings, err := p.checkKey(ctx)
	if err != nil {
		return "", err
	}
	if p.cursor != nil && !p.cursor.Indexed {
		warnings = append(warnings, "no index begins with the cursor "+p.cursor.Name+", so every poll reads the whole table")
	}
	started, err := p.startedQueues(ctx, own)
	if err != nil {
		return "", err
	}
	sums := slice.Map(p.routes, func(r route) string { return "COALESCE(SUM(" + p.wantedFlag(r) + "), 0)" })
	counts, err := statement{text: "SELECT COUNT(*), " + strings.Join(sums, ", ") + " FROM " + p.table.SQL + " WHERE " + p.wantedByAny()}.first(ctx, p.Store)
	if err != nil {
		return "", blame("table.where", err)
	}
	fates := make([]string, len(p.To))
	for i, to := range p.To {
		fate := map[Start]string{All: "will be sent to %s", Now: "will be passed over for %s"}[p.Table.Start]
		if started[to.Queue] {
			fate = "for %s, which has started"
		}
		fates[i] = counts[i+1] + " " + fmt.Sprintf(fate, to.Queue)
	}
	match := " rows of %s match already: "
	if counts[0] == "1" {
		match = " row of %s matches already: "
	}
	return strings.Join(append([]string{counts[0] + fmt.Sprintf(match, p.table.Name) + strings.Join(fates, ", ")}, warnings...), "; "), nil
}

func (p *plan) startedQueues(ctx context.Context, own *db.Store) (map[string]bool, error) {
	if own == nil {
		return nil, nil
	}
	if version, err := tableSchema.Version(ctx, own); version == 0 {
		return nil, err
	}
	if err := p.checkEnrolled(ctx, own); err != nil {
		return nil, err
	}
	queues, err := query.Column[string](ctx, own, "SELECT queue FROM pawl_table_feeds WHERE source = ? AND passing IS NULL", p.Name)
	started := map[string]bool{}
	for _, queue := range queues {
		started[queue] = true
	}
	return started, err
}

// checkKey reads the table only for what its definition does not promise.
func (p *plan) checkKey(ctx context.Context) (warnings []string, err error) {
	key, from := p.key.SQL, " FROM "+p.table.SQL+" WHERE "
	if p.key.Nullable() {
		if found, err := (statement{text: "SELECT 1" + from + key + " IS NULL AND " + p.where + " LIMIT 1"}).first(ctx, p.Store); err != nil {
			return nil, blame("table.where", err)
		} else if found != nil {
			return nil, input.Invalid("table.key", "is NULL in a row that matches, which could never be sent")
		}
	}
	if unique, err := p.table.IsUnique(ctx, p.Store, p.key.Column); unique || err != nil {
		return nil, err
	}
	found, err := statement{text: "SELECT " + key + ", COUNT(*)" + from + key + " IS NOT NULL GROUP BY " + key + " HAVING COUNT(*) > 1 LIMIT 1"}.first(ctx, p.Store)
	if err != nil {
		return nil, err
	}
	if found != nil {
		return nil, input.Invalid("table.key", "is not unique: %s rows have the %s %.80q", found[1], p.key.Name, p.key.textOf(found[0]))
	}
	return []string{"no unique index keeps " + p.key.Name + " unique"}, nil
}
