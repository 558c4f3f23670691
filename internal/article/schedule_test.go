package article

import (
	"errors"
	"net/http"
	"testing"
	"time"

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

func TestAnOldArticlesFailedEditIsPickedUp(t *testing.T) {
	r := ready(t, withoutAPI)
	r.postOwn("a", "<p>First</p>")
	unavailable := r.massSend("unavailable")
	unavailable.SetUnavailable(true)
	r.paste(unavailable.ShortURL)
	r.Advance(watchPeriod + day)
	pages := r.platform.Counts().Pages
	r.hook.set(http.StatusInternalServerError, nil)
	r.postOwn("a", "<p>Second</p>")
	r.Advance(time.Hour)
	r.has("a", Failed, "500")
	r.hook.set(0, nil)
	r.Advance(day)
	r.expect("publish a", "update a")
	equal(t, "requests for a page that has not opened in 30 days", r.platform.Counts().Pages, pages)
}
