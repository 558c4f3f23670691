package api

import (
	"net/http"

	"github.com/pawl/pawl/internal/apikey"
)

// NewKey asks for an API key.
type NewKey struct {
	Name   string         `json:"name" maxLength:"128"`
	Scopes []apikey.Scope `json:"scopes" minItems:"1" maxItems:"100" nullable:"false" doc:"admin, read, enqueue:QUEUE or work:QUEUE, where QUEUE may be *."`
}

// CreatedKey is a new API key.
type CreatedKey struct {
	apikey.Key
	Secret string `json:"key" doc:"Shown only in this answer."`
}

func (a *API) keyRoutes() {
	handle(a, admins, route{pattern: "GET /v1/keys", id: "listKeys", summary: "List API keys", params: pageParams},
		func(c *call, _ *none) (List[apikey.Key], error) {
			keys, err := a.Keys.List(c.ctx)
			if err != nil {
				return List[apikey.Key]{}, err
			}
			return pageByName(c, keys, func(k apikey.Key) string { return k.Name })
		})
	handle(a, admins, route{pattern: "POST /v1/keys", id: "createKey", summary: "Create an API key", status: http.StatusCreated},
		func(c *call, in *NewKey) (CreatedKey, error) {
			key, secret, err := c.operator().CreateKey(c.ctx, in.Name, in.Scopes)
			return CreatedKey{key, secret}, err
		})
	handle(a, admins, route{pattern: "DELETE /v1/keys/{name}", id: "revokeKey", summary: "Revoke an API key", status: http.StatusNoContent},
		func(c *call, _ *none) (none, error) { return none{}, c.operator().RevokeKey(c.ctx, c.path("name")) })
}
