package console

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/internal/testdb"
)

const confirmAction = `class="card sheet" method="post" action="([^"]+)"`

// confirm answers a question with yes, and returns the page of the finished action.
func (v visitor) confirm(question answer) (finished answer) {
	v.t.Helper()
	progress := v.post(question.find(confirmAction)).is(http.StatusSeeOther).header.Get("Location")
	eventually(v.t, "the bulk action", func() bool {
		finished = v.get(progress)
		return finished.find(`data-status="(\w+)"`) == "finished"
	})
	return finished
}

func TestBulkActsOnExactlyWhatWasShown(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, database string) {
		s := newSite(t, database)
		const cause = "50% & more + 满 <b>"
		s.kill("mail", cause, 3)
		s.kill("mail", "other", 2)
		s.kill("sms", cause, 1)
		v := s.admin()
		list := v.get(v.get(deadPath).find(`class="cause"><a href="([^"]+)"`))
		question := v.get(list.find(`id="retry-all" href="([^"]+)"`)).is(http.StatusOK, "Retry 3 jobs?")
		s.pass(time.Second)
		s.kill("mail", cause, 4) // after the question
		v.confirm(question).is(http.StatusOK, "3 jobs were changed")
		if mail, sms := s.counts("mail"), s.counts("sms"); mail != (pawl.Counts{Ready: 3, Dead: 6}) || sms != (pawl.Counts{Dead: 1}) {
			t.Errorf("mail has %+v, and sms %+v", mail, sms)
		}
	})
}

func TestBulkLeavesOlderJobsThatCameToMatchAfterTheQuestion(t *testing.T) {
	s := onSQLite(t)
	v, full := s.admin(), errors.New("full")
	for state, c := range map[string]struct {
		outcome error
		want    pawl.Counts
	}{
		"dead":    {pawl.Permanent(full), pawl.Counts{Dead: 5, Cancelled: 2}},
		"waiting": {full, pawl.Counts{Waiting: 5, Cancelled: 2}},
	} {
		s.check(s.Engine.Configure(t.Context(), state, pawl.Settings{Retry: pawl.RetryPolicy{Gaps: []pawl.Duration{pawl.Duration(time.Hour)}}}))
		s.enqueue(requests(state, 7)...)
		s.work(state, "worker", 2, always(c.outcome))
		question := v.get(link(bulkPath, "do", "cancel", "state", state, "queue", state)).is(http.StatusOK, " 2 jobs?")
		s.pass(time.Second)
		s.work(state, "worker", 5, always(c.outcome))
		if v.confirm(question); s.counts(state) != c.want {
			t.Errorf("%s: got %+v, want %+v", state, s.counts(state), c.want)
		}
	}
}

func TestBulkNeverWidensAFilter(t *testing.T) {
	s := onSQLite(t)
	s.kill("mail", "full", 2)
	v := s.admin()
	for _, query := range []string{
		"do=retry", "do=retry&state=done", "state=dead", "do=retry&state=dead&selected=1", "do=retry&state=dead&id=", "do=retry&state=dead&id=x",
		"do=retry&state=dead&qeue=sms", "do=retry&state=dead&queue=%zz", "do=retry&state=dead&queue=a;b", "do=retry&state=dead&queue=&queue=sms",
		"do=retry&state=dead&as_of=x", "do=retry&state=dead&until=yesterday", "do=retry&state=dead&until=0001-01-01T00:00",
	} {
		v.get(bulkPath + "?" + query).is(http.StatusBadRequest)
		v.post(bulkPath + "?" + query).is(http.StatusBadRequest)
	}
	if entries := must(s.Desk.Entries(t.Context(), operator.Search{}, 1)); len(entries) > 0 {
		t.Errorf("got %+v", entries)
	}

	s.kill("blank", " ", 1)
	if causes := must(s.Engine.DeadCauses(t.Context(), "blank")); causes[0].Cause == "" {
		v.get(deadPath+"?queue=blank").is(http.StatusOK, "No error was given").lacks(`class="button small" href`)
	}
}

func TestTheQuestionCounts(t *testing.T) {
	s := onSQLite(t)
	for range 2 {
		s.kill("mail", "full", 600)
	}
	s.pass(time.Hour)
	middle := s.Engine.Store().Now().UTC().Format(time.RFC3339)
	s.pass(time.Hour)
	ids := s.kill("mail", "other", 5)
	v := s.admin()
	for query, want := range map[string]string{
		"":                                 "Discard 1,205 jobs?",
		"&cause=full":                      "Discard 1,200 jobs?",
		"&since=" + middle:                 "Discard 5 jobs?",
		"&until=" + middle:                 "Discard 1,000 to 1,205 jobs?",
		fmt.Sprint("&id=9999&id=", ids[0]): "Discard 1 job?",
		"&queue=sms":                       "No job matches",
	} {
		v.get(bulkPath+"?do=cancel&state=dead"+query).is(http.StatusOK, want)
	}
	v.confirm(v.get(bulkPath+"?do=cancel&state=dead&until="+middle)).is(http.StatusOK, "1,200 jobs were changed")
}

func TestAStalePageDoesNotUndoAnothersAction(t *testing.T) {
	s := onSQLite(t)
	id, v := s.kill("mail", "full", 1)[0], s.admin()
	discard := v.get(fmt.Sprint(jobsPath, "/", id)).find(`action="([^"]+/cancel[^"]*)"`)
	s.check(s.Engine.Retry(t.Context(), id))
	v.post(discard).is(http.StatusConflict, "moved on")
	if got := s.counts("mail"); got != (pawl.Counts{Ready: 1}) {
		t.Errorf("got %+v", got)
	}
}
