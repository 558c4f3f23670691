package order

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"github.com/pawl/pawl"
)

func (s *Service) now() int64 { return s.store.Now().UnixMilli() }

// timeOf reads a stored time, of which 0 means never.
func timeOf(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

func oneIf(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func notFound(what, name string) error {
	return fmt.Errorf("%s %.100q: %w", what, name, pawl.ErrNotFound)
}

var errCursor = invalid("cursor", "must be the next of an earlier page")

// limitOf checks a page, whose cursor is an id, a number or a SKU.
func limitOf(page pawl.Page) (int, error) {
	if page.Cursor != "" && checkName("cursor", page.Cursor) != nil {
		return 0, errCursor
	}
	limit := cmp.Or(page.Limit, 100)
	return limit, checkCount("limit", limit, 1, pawl.MaxBatch)
}

func isWebAddress(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}
