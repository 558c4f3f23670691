package api

import (
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl"
)

const securityScheme = "key"

func newSpec(version string) *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[pawl.RetryPolicy](), reflect.TypeFor[retrySchema]())
	return &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{Title: "Pawl", Version: version,
			Description: `Ids are strings, durations are like "30s", and times are RFC 3339.`},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{securityScheme: {Type: "http", Scheme: "bearer"}},
		},
	}
}

// retrySchema describes the two forms of a retry policy.
type retrySchema struct{}

func (retrySchema) Schema(schemas huma.Registry) *huma.Schema {
	type backoff pawl.RetryPolicy
	return &huma.Schema{Description: "The gap before each retry, or exponential backoff.", OneOf: []*huma.Schema{
		schemas.Schema(reflect.TypeFor[[]pawl.Duration](), true, ""),
		schemas.Schema(reflect.TypeFor[backoff](), true, ""),
	}}
}

var wildcard = regexp.MustCompile(`\{(\w+)\}`)

func (a *API) describe(r *route, in, out reflect.Type) {
	method, path, _ := strings.Cut(r.pattern, " ")
	op := &huma.Operation{
		Method: method, Path: path, OperationID: r.id, Summary: r.summary, Tags: []string{tagOf(path)},
		Description: "Needs no key.",
		Responses: map[string]*huma.Response{
			strconv.Itoa(r.status): {Description: http.StatusText(r.status), Content: a.content("application/json", out)},
			"default":              {Description: "An error", Content: a.content(problemType, reflect.TypeFor[Problem]())},
		},
	}
	if scope := string(r.access.scope); scope != "" {
		op.Description = "Needs the scope " + scope + "."
		op.Security = []map[string][]string{{securityScheme: {scope}}}
	}
	if enveloped(path) {
		op.Tags, op.Responses["default"].Content = []string{"articles"}, a.content("application/json", reflect.TypeFor[SyncFailure]())
	}
	if r.repeats {
		op.Responses["200"] = &huma.Response{Description: "A repeat: nothing new was stored", Content: a.content("application/json", out)}
	}
	for status, meaning := range r.alike {
		op.Responses[strconv.Itoa(status)] = &huma.Response{Description: meaning, Content: a.content("application/json", out)}
	}
	if content := a.content("application/json", in); content != nil {
		op.RequestBody = &huma.RequestBody{Content: content, Required: len(a.spec.Components.Schemas.Schema(in, false, "").Required) > 0}
	}
	for _, match := range wildcard.FindAllStringSubmatch(path, -1) {
		op.Parameters = append(op.Parameters, &huma.Param{In: "path", Name: match[1], Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	for _, p := range r.params {
		op.Parameters = append(op.Parameters, &huma.Param{In: p.in, Name: p.name, Description: p.doc, Schema: &huma.Schema{Type: p.kind}})
	}
	a.spec.AddOperation(op)
}

func (a *API) content(mediaType string, body reflect.Type) map[string]*huma.MediaType {
	if body == nil || body == reflect.TypeFor[none]() {
		return nil
	}
	return map[string]*huma.MediaType{mediaType: {Schema: a.spec.Components.Schemas.Schema(body, true, "")}}
}

func tagOf(path string) string {
	if rest, ok := strings.CutPrefix(path, "/v1/"); ok {
		tag, _, _ := strings.Cut(rest, "/")
		return tag
	}
	return "server"
}
