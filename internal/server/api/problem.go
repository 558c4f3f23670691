package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/intake"
	"github.com/pawl/pawl/internal/order"
)

const problemType = "application/problem+json"

// Problem is an error as RFC 9457 writes it.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Code   string `json:"code,omitempty" doc:"Tells apart errors that share a status."`
	Field  string `json:"field,omitempty" doc:"The input that is wrong, such as jobs[2].key."`
}

func (p *Problem) Error() string { return p.Detail }

func refusal(status int, format string, args ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (p *Problem) coded(code string) *Problem {
	p.Code = code
	return p
}

// shownErrors are those whose text is written for callers. A feature adds its own.
var shownErrors = []struct {
	err    error
	status int
	code   string
}{
	{input.ErrMalformed, http.StatusBadRequest, ""},
	{apikey.ErrUnknownKey, http.StatusUnauthorized, ""},
	{apikey.ErrForbidden, http.StatusForbidden, ""},
	{pawl.ErrNotFound, http.StatusNotFound, ""},
	{pawl.ErrLeaseLost, http.StatusConflict, "lease_lost"},
	{pawl.ErrWrongState, http.StatusConflict, "wrong_state"},
	{apikey.ErrNameTaken, http.StatusConflict, "name_taken"},
	{article.ErrTaken, http.StatusConflict, ""},
	{pawl.ErrKeyConflict, http.StatusUnprocessableEntity, "key_conflict"},
	{order.ErrKeyConflict, http.StatusUnprocessableEntity, "key_conflict"},
	{order.ErrSoldOut, http.StatusConflict, "sold_out"},
	{order.ErrWrongStatus, http.StatusConflict, "wrong_status"},
	{order.ErrInFlight, http.StatusConflict, "in_flight"},
	{order.ErrReferenceUsed, http.StatusConflict, "reference_used"},
	{intake.ErrTooLarge, http.StatusRequestEntityTooLarge, ""},
	{pawl.ErrNoSource, http.StatusServiceUnavailable, "no_source"},
	{event.ErrFull, http.StatusTooManyRequests, "topic_full"},
	{event.ErrOverloaded, http.StatusTooManyRequests, ""},
}

// statusClientGone is nginx's status for a caller who did not wait. Only metrics see it.
const statusClientGone = 499

// explain turns an error into an answer. The text of one that was not written
// for callers may hold SQL or addresses, and goes to the log alone.
func (a *API) explain(c *call, err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	if invalid, ok := errors.AsType[*pawl.InvalidError](err); ok {
		problem := refusal(http.StatusUnprocessableEntity, "%v", invalid).coded("invalid")
		problem.Field = invalid.Field
		return problem
	}
	if errors.Is(err, pawl.ErrCompletionFailed) { // its text goes on with a hook's
		return refusal(http.StatusConflict, "%v: the job's errors say why", pawl.ErrCompletionFailed).coded("completion_failed")
	}
	if problem := explainSecretKey(err); problem != nil {
		return problem
	}
	for _, shown := range shownErrors {
		if errors.Is(err, shown.err) {
			return refusal(shown.status, "%v", err).coded(shown.code)
		}
	}
	if c.request.Context().Err() != nil {
		return refusal(statusClientGone, "the request was cancelled")
	}
	timedOut := errors.Is(err, context.DeadlineExceeded)
	if !timedOut && !backend.Passing(err) {
		a.Log.Error("a request failed", "route", c.route.pattern, "error", err)
		return refusal(http.StatusInternalServerError, "the request failed: the server's log says why")
	}
	a.outageLog.Do(func() { a.Log.Warn("the database is failing requests", "route", c.route.pattern, "error", err) })
	if errors.Is(err, pawl.ErrUnknown) || timedOut && c.request.Method != http.MethodGet {
		return refusal(http.StatusServiceUnavailable,
			"the database did not answer, so the request may or may not have taken effect: repeat it with the same key or token").coded("outcome_unknown")
	}
	return refusal(http.StatusServiceUnavailable, "the database is unavailable or busy: try again").coded("unavailable")
}
