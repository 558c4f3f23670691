package api

import (
	"net/http"
	"strings"

	"github.com/pawl/pawl/internal/apikey"
)

// access says who may use a route. It is checked before the body is read.
type access struct {
	// scope is what the documentation says is needed. Empty means no key.
	scope  apikey.Scope
	action apikey.Action
	permit func(c *call) error
}

var (
	// anyone needs no key, and is served on the public port too.
	anyone  = access{permit: func(*call) error { return nil }}
	readers = holders(apikey.Read)
	admins  = holders(apikey.Admin)
)

func holders(action apikey.Action) access {
	return access{action.On(""), action, func(c *call) error { return c.key.Permit(action, "") }}
}

// onPath needs action on the resource that a wildcard in the path names.
func onPath(action apikey.Action, wildcard string) access {
	return access{action.On("{" + wildcard + "}"), action, func(c *call) error { return c.key.Permit(action, c.path(wildcard)) }}
}

// onEach needs action on some resource. The handler must ask the key about
// each one that it touches.
func onEach(action apikey.Action, resource string) access {
	return access{action.On("{" + resource + "}"), action, func(c *call) error { return c.key.PermitSome(action) }}
}

func (a *API) authorize(c *call) error {
	if c.route.access.scope != "" {
		scheme, secret, _ := strings.Cut(c.request.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return refusal(http.StatusUnauthorized, "send an API key in the header Authorization: Bearer KEY")
		}
		verify := a.Keys.Verify
		if c.route.access.action == apikey.Track { // a buffer may take events while the database is down
			verify = a.Keys.Recall
		}
		key, err := verify(c.ctx, strings.TrimSpace(secret))
		if err != nil {
			return err
		}
		c.key = key
	}
	return c.route.access.permit(c)
}
