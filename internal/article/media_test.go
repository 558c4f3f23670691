package article

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/sim"
)

func (n *node) postOwn(infoID, html string) {
	n.t.Helper()
	_, err := n.Submit(n.t.Context(), Submission{Account: acme, InfoID: infoID, Title: infoID, HTML: html})
	must(n.t, err)
}

func TestImagesWithNoBaseAreNamedInTheLog(t *testing.T) {
	r := ready(t, withoutAPI)
	r.postOwn("a", `<p>Text</p><img src="/uploads/a.png">`)
	r.Advance(day)
	row := r.has("a", Success, "/uploads/a.png")
	contains(t, row.Error, "baseUrl")
	equal(t, "missing", row.Missing, 1)
	equal(t, "a job that tries again", row.Job, 0)

	r.postOwn("a", `<p>Text</p>`)
	r.Drain()
	r.has("a", Success, "")
	r.expect("publish a")
}

// oddFiles serves, on WeChat's image host, files that cannot be copied, and counts the requests for each.
type oddFiles struct {
	mu    sync.Mutex
	calls map[string]int
}

const oddRoot = "https://mmbiz.qpic.cn/odd/"

func (f *oddFiles) install(w *world) {
	withoutAPI(w)
	f.calls = map[string]int{}
	w.config.Via = serve(w.t, http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		name, odd := strings.CutPrefix(r.URL.Path, "/odd/")
		if !odd {
			w.platform.ServeHTTP(answer, r)
			return
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.calls[name]++; name == "document" {
			fmt.Fprint(answer, "%PDF-1.4")
		} else {
			answer.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
}

func (f *oddFiles) requests(name string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls[name]
}

func TestSoundAndFilmThatCannotBeCopiedAreLeftAlone(t *testing.T) {
	var files oddFiles
	r := newRig(t, files.install)
	r.setUp(Setup{Cron: "0 0/30 * * * ?"})
	const refused = "https://cms.invalid:8443/" // for its port, so it is never dialled
	r.postOwn("a", fmt.Sprintf(`<video src="%[1]sfilm"></video><audio src="%[1]ssound"></audio><video src="%[2]sfilm"></video><audio src="%[2]ssound"></audio>`, oddRoot, refused))
	r.Advance(6 * time.Hour)
	equal(t, "requests for the film", files.requests("film"), 0)
	equal(t, "requests for the sound", files.requests("sound"), 5)
	equal(t, "missing", r.has("a", Success, "sound").Missing, 2)
	r.expect("publish a")
	contains(t, r.hook.all()[0].HTML, `href="`+refused+`film"`)
	contains(t, r.hook.all()[0].HTML, `href="`+refused+`sound"`)
}

func TestOneDeadImageDoesNotHaveRefusedFilesFetchedAgain(t *testing.T) {
	var files oddFiles
	r := ready(t, files.install)
	r.platform.BreakImage("dead", -1)
	r.postOwn("a", fmt.Sprintf(`<img src="%sdocument"><img src=%q>`, oddRoot, sim.WeChatImage("dead")))
	r.Advance(2 * day)
	equal(t, "requests", files.requests("document"), 1)
	equal(t, "missing", r.has("a", Success, "application/pdf").Missing, 2)
	r.hurry("a", true)
	r.Drain()
	equal(t, "requests once forced", files.requests("document"), 2)
}
