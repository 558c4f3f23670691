package api

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/pawl/pawl/internal/apikey"
)

// SignInLink signs one browser in to the console, as the key that asked for it.
type SignInLink struct {
	Path      string    `json:"path" doc:"On the main port. It works once."`
	ExpiresAt time.Time `json:"expires_at"`
}

func (a *API) consoleRoutes() {
	handle(a, admins, route{pattern: "POST /v1/console/links", id: "createSignInLink", summary: "Make a one-time link to the console", status: http.StatusCreated},
		func(c *call, _ *none) (SignInLink, error) {
			expiresAt := a.Engine.Store().Now().Add(apikey.LinkLife).UTC().Truncate(time.Second)
			token, err := a.Keys.NewLink(c.ctx, c.key)
			return SignInLink{apikey.LinkPath(token), expiresAt}, err
		})
}

// OpenAPI returns the document that describes the API.
func (a *API) OpenAPI() json.Marshaler { return a.spec }
