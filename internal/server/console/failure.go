package console

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/backend"
)

// refusal is an error with a page of its own: the messages "error.NAME" and "error.NAME.advice".
type refusal struct {
	status int
	name   string
}

func (r refusal) Error() string { return r.name }

var (
	errCrossSite = refusal{http.StatusForbidden, "cross_site"}
	errMalformed = refusal{http.StatusBadRequest, "invalid"}
	errTooLarge  = refusal{http.StatusRequestEntityTooLarge, "too_large"}
)

var refusals = map[error]refusal{
	apikey.ErrForbidden: {http.StatusForbidden, "forbidden"},
	pawl.ErrNotFound:    {http.StatusNotFound, "not_found"},
	pawl.ErrWrongState:  {http.StatusConflict, "wrong_state"},
}

type errorPage struct {
	Status       int
	Name, Detail string
}

// fail answers with a page that says what went wrong. The text of an error that
// was not written for users may hold SQL or addresses, and goes to the log alone.
func (c *call) fail(err error) {
	if errors.Is(err, apikey.ErrNoSession) {
		c.askToSignIn()
		return
	}
	if c.request.Context().Err() != nil {
		return
	}
	r, detail := c.explain(err)
	if c.status = r.status; r.status == http.StatusServiceUnavailable && c.isGet() {
		c.writer.Header().Set("Refresh", "5")
	}
	if err := c.show("error", errorPage{r.status, r.name, detail}); err != nil {
		c.console.Log.Error("the console cannot show an error", "error", err)
		http.Error(c.writer, http.StatusText(r.status), r.status)
	}
}

func (c *call) explain(err error) (r refusal, detail string) {
	if r, ok := errors.AsType[refusal](err); ok {
		return r, ""
	}
	if invalid, ok := errors.AsType[*pawl.InvalidError](err); ok {
		return errMalformed, invalid.Error()
	}
	for known, r := range refusals {
		if errors.Is(err, known) {
			return r, ""
		}
	}
	switch down := backend.Passing(err) || errors.Is(err, context.DeadlineExceeded); {
	case down && c.isGet():
		return refusal{http.StatusServiceUnavailable, "database"}, ""
	case down:
		return refusal{http.StatusServiceUnavailable, "unknown_outcome"}, ""
	}
	// The pattern, and not the address, which may hold a sign-in token.
	c.console.Log.Error("a console page failed", "route", c.request.Pattern, "error", err)
	return refusal{http.StatusInternalServerError, "internal"}, ""
}

// fault is what is wrong with one field of a form.
type fault struct{ Field, Text string }

// faultOf returns the fault that err names, and makes the answer a 422. Any
// other error comes back as it is.
func (c *call) faultOf(err error) (fault, error) {
	invalid, ok := errors.AsType[*pawl.InvalidError](err)
	if !ok {
		return fault{}, err
	}
	c.status = http.StatusUnprocessableEntity
	field, _, _ := strings.Cut(invalid.Field, "[")
	field, _, _ = strings.Cut(field, "'") // as in "rate's period"
	if _, own := errors.AsType[ownFault](err); own {
		return fault{field, invalid.Reason}, nil
	}
	return fault{field, c.t("form.invalid", "Reason", invalid.Error())}, nil
}

// ownFault is an invalid field whose reason is already in the user's language.
type ownFault struct{ *pawl.InvalidError }

func (f ownFault) Unwrap() error { return f.InvalidError }

func (c *call) invalid(field, message string) error {
	return ownFault{&pawl.InvalidError{Field: field, Reason: c.t(message)}}
}
