package stockfile

import (
	"context"

	"github.com/pawl/pawl/stock"
)

// maxListed is how many repeats and ignored lines a report lists.
const maxListed = 1000

// ImportReport is what came of a file. It has no secret.
type ImportReport struct {
	Added    int            `json:"added"`
	Repeated int            `json:"repeated" doc:"How many items were skipped as repeats."`
	Repeats  []RepeatedLine `json:"repeats" nullable:"false" doc:"The first 1,000 of them."`
	Ignored  []int          `json:"ignored_lines,omitempty" doc:"The first 1,000 lines that have text and no item, such as a header."`
	Columns  []string       `json:"columns,omitempty" doc:"The columns that made up each item."`
}

// RepeatedLine is an item that a pool or an earlier line has already.
type RepeatedLine struct {
	Line   int          `json:"line" doc:"From 1. In JSON, the position in the list."`
	SameAs int          `json:"same_as_line,omitempty"`
	Pool   string       `json:"pool,omitempty" doc:"The pool that had the item before."`
	Status stock.Status `json:"status,omitempty" doc:"Its status there."`
}

// Import adds the file's items to a pool, all or none.
func (f File) Import(ctx context.Context, into *stock.Stock, pool string) (ImportReport, error) {
	result, err := into.Import(ctx, pool, f.Secrets)
	if err != nil {
		return ImportReport{}, err
	}
	report := ImportReport{
		Added: result.Added, Repeated: len(result.Repeats), Repeats: []RepeatedLine{},
		Ignored: f.Ignored[:min(len(f.Ignored), maxListed)], Columns: f.Columns,
	}
	for _, r := range result.Repeats[:min(len(result.Repeats), maxListed)] {
		line := RepeatedLine{Line: f.Lines[r.Index], Pool: r.Item.Pool, Status: r.Item.Status}
		if r.First != r.Index {
			line.SameAs = f.Lines[r.First]
		}
		report.Repeats = append(report.Repeats, line)
	}
	return report, nil
}
