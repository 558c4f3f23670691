package article

import (
	"errors"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/query"
)

func TestRemovingASetUpRemovesItsSchedules(t *testing.T) {
	r := ready(t)
	own := []string{r.standing().Setups[0].Schedule, morningName(acme)}
	for _, name := range own {
		_, err := r.Client.Schedule(t.Context(), name)
		must(t, err)
	}
	must(t, r.RemoveSetup(t.Context(), acme, ""))
	for _, name := range own {
		if _, err := r.Client.Schedule(t.Context(), name); !errors.Is(err, pawl.ErrNotFound) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEndedWarningsAreDeleted(t *testing.T) {
	r := ready(t, withoutAPI)
	r.paste(r.account.AddAlbum("Empty").URL)
	r.Drain()
	contains(t, r.warned(WarnAlbum), "album")
	r.Advance(warningLife + day)
	kept, err := query.Value[int64](t.Context(), r.store, "SELECT COUNT(*) FROM pawl_article_warnings")
	must(t, err)
	equal(t, "warnings", kept, 0)
}
