package site_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"html"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/article/site"
	"github.com/pawl/pawl/internal/testdb"
)

func TestWordPressFollowsAnArticle(t *testing.T) {
	for _, permalinks := range []string{"pretty", "plain"} {
		t.Run(permalinks, func(t *testing.T) {
			w := newWordPress(t, "editor")
			if permalinks == "plain" {
				w.editHeaders(func(header http.Header) { header.Set("X-Plain-Permalinks", "1") })
			}
			r := w.rig()
			a := w.article(r, "新闻 & "+rand.Text())
			if err := r.Check(t.Context(), a.Channel); err != nil {
				t.Fatal(err)
			}
			a.HTML += "<p>[gallery] [caption]x[/caption] C:\\new 😀</p>\n\n<section>bare</section>"
			a.Draft = true
			a.publish()
			status := func(want string) wpItem {
				t.Helper()
				post := w.want(1, 2)
				if post.Status != want {
					t.Fatalf("the post is %s, want %s", post.Status, want)
				}
				return post
			}
			status("draft")
			a.Draft = false
			result := a.publish()
			post := status("publish")
			if post.Date != "2023-05-06T23:08:09" || html.UnescapeString(post.Title.Rendered) != a.Title || strings.Contains(post.Title.Rendered, "<") ||
				strings.Contains(result.URL, "?p=") != (permalinks == "plain") || len(result.Warnings) > 0 {
				t.Errorf("the post is %+v, and the result %+v", post, result)
			}
			wantText(t, html.UnescapeString(post.Content.Rendered), "[gallery] [caption]x[/caption] C:\\new 😀", "<section>bare</section>",
				"/"+a.Media[photoURL].Name, "!img.example.com")
			wantText(t, w.one("GET", fmt.Sprint("media/", post.Featured)).SourceURL, a.Media[coverURL].Name)
			wantText(t, html.UnescapeString(w.one("GET", fmt.Sprint("categories/", post.Categories[0])).Name), a.Channel)

			// What an editor does in WordPress stands.
			w.one("POST", fmt.Sprint("posts/", post.ID, "?status=private&slug=mine-", post.ID))
			a.Title = "edited"
			a.publish()
			wantText(t, status("private").Title.Rendered, "edited")
			w.one("DELETE", fmt.Sprint("posts/", post.ID))
			wantText(t, fmt.Sprint(a.publish().Warnings), "deleted in WordPress")
			status("trash")
			a.force = true
			a.publish()
			status("publish")

			a.force = false
			a.withdraw()
			a.withdraw()
			status("trash")
			a.publish()
			if again := status("publish"); again.Categories[0] != post.Categories[0] {
				t.Errorf("the category went from %v to %v", post.Categories, again.Categories)
			}
		})
	}
}

func TestWordPressSurvivesEveryLostReply(t *testing.T) {
	w := newWordPress(t, "editor")
	var lost sync.Map
	w.setTrouble(func(_ http.ResponseWriter, r *http.Request, forward func() *http.Response) bool {
		if _, again := lost.LoadOrStore(r.Method+r.RequestURI, true); r.Method == http.MethodPost && !again {
			_ = forward().Body.Close()
			panic(http.ErrAbortHandler)
		}
		return false
	})
	r := w.rig()
	a := w.article(r, rand.Text())
	failed := 0
	for ; a.tryPublish() != nil && failed < 5; failed++ {
	}
	if post := w.want(1, 2); post.Status != "publish" || post.Featured == 0 || failed != 2 {
		t.Errorf("after %d failures (the category's and the update's) the post is %+v", failed, post)
	}
	if _, err := a.try(r.Withdraw); err == nil {
		t.Error("the reply was not lost")
	}
	a.withdraw()
	if post := w.want(1, 2); post.Status != "trash" {
		t.Errorf("the post is %s", post.Status)
	}
}

func TestWordPressWaitsForARequestUnderWay(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		w := newWordPress(t, "editor")
		r := newRig(t, url, site.Config{WordPress: &w.config}, "")
		a, b := w.article(r, ""), w.article(r, "")
		b.Media = a.Media
		waits := func(a *article) {
			t.Helper()
			if failure(t, a.tryPublish(), "may still be working").Wait == 0 {
				t.Error("no wait was asked for")
			}
		}
		arrive := w.hold("/media")
		waits(a)
		waits(b)
		arrive()

		arrive = w.hold("/posts")
		wantText(t, fmt.Sprint(a.tryPublish()), "504")
		r.advance(2 * time.Minute)
		waits(a)
		arrive()
		a.publish()
		b.publish()
		w.want(2, 2)
	})
}

func TestWordPressSendsAgainInTheEndAndTidiesUp(t *testing.T) {
	w := newWordPress(t, "editor")
	r := w.rig()
	a := w.article(r, "")
	lateFile := w.hold("/media")
	failure(t, a.tryPublish())
	r.advance(4 * time.Minute)
	latePost := w.hold("/posts")
	failure(t, a.tryPublish())
	r.advance(4 * time.Minute)
	a.publish()
	kept := w.want(1, 2)
	lateFile()
	latePost()
	w.want(2, 3)
	r.advance(time.Hour)
	if post := w.want(1, 2); post.ID != kept.ID || post.Featured != kept.Featured || post.Status != "publish" {
		t.Errorf("kept %+v", post)
	}
}

func TestWordPressUploadsASharedPictureOnce(t *testing.T) {
	w := newWordPress(t, "editor")
	r := w.rig()
	first := w.article(r, rand.Text())
	var group sync.WaitGroup
	for range 4 {
		a := w.article(r, first.Channel)
		a.Media = first.Media
		group.Go(func() {
			err := a.tryPublish()
			for waiting := new(site.Error); errors.As(err, &waiting) && waiting.Wait > 0; {
				err = a.tryPublish()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	w.want(4, 2)
}

func TestWordPressTakesTheTextWithoutARefusedFile(t *testing.T) {
	w := newWordPress(t, "author")
	r := w.rig()
	failure(t, r.Check(t.Context(), "missing"), "no category")
	a := w.article(r, "")
	a.Media[photoURL] = must(r.sites.Media().Put(t.Context(), "svg", strings.NewReader(`<svg xmlns="http://www.w3.org/2000/svg"/>`)))
	result, svg := a.publish(), publicURL+a.Media[photoURL].Path()
	wantText(t, fmt.Sprint(result.Warnings), ".svg was not uploaded")
	wantText(t, w.want(1, 1).Content.Rendered, "正文", svg, "#ff0000")
	if r.wantPage(svg, 200); result.Incomplete {
		t.Error("a type that WordPress never takes is to be tried again")
	}
	a.withdraw()
	r.wantPage(svg, 404)
}

func TestWordPressAdvises(t *testing.T) {
	w := newWordPress(t, "subscriber")
	check := func(texts ...string) site.Error {
		t.Helper()
		return failure(t, w.rig().Check(t.Context(), "news"), append(texts, "!"+w.config.Password)...)
	}
	check("make it an Editor")
	w.editHeaders(func(header http.Header) { header.Del("Authorization") })
	if !check("anonymous", "HTTPS", "Authorization header").Permanent {
		t.Error("an ignored password is worth a retry")
	}
	w.setTrouble(nil)
	w.config.Password = "not the password at all"
	check("application password")
	w.setTrouble(func(out http.ResponseWriter, r *http.Request, _ func() *http.Response) bool {
		http.Redirect(out, r, "https://www.example.com/", http.StatusMovedPermanently)
		return true
	})
	check("redirects to https://www.example.com/")
	closed := newReceiver(t)
	closed.Close()
	if w.config.URL = closed.URL; !check("no answer").Down {
		t.Error("a refused connection is not an outage")
	}
}
