package api

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
)

// param is a query parameter or a header. kind is a JSON Schema type.
type param struct{ in, name, kind, doc string }

func queryParam(name, doc string) param { return param{"query", name, "string", doc} }

// parseQuery refuses what the route does not take, since a mistyped filter would match everything.
// The article API passes over it, as the CMSs that call it expect.
func (c *call) parseQuery() (err error) {
	if c.request.URL.RawQuery == "" {
		return nil
	}
	if c.query, err = url.ParseQuery(c.request.URL.RawQuery); err != nil {
		return refusal(http.StatusBadRequest, "the query is malformed: %v", err)
	}
	for name, values := range c.query {
		if !enveloped(c.request.URL.Path) && !slices.ContainsFunc(c.route.params, func(p param) bool { return p.in == "query" && p.name == name }) {
			return input.Invalid(input.Field("", name), "is not a query parameter of this route")
		}
		if len(values) > 1 {
			return input.Invalid(name, "must be given once")
		}
	}
	return nil
}

func (c *call) timeParam(name string, t *time.Time) error {
	text := strings.ReplaceAll(c.query.Get(name), " ", "+") // an offset whose sign was not escaped
	if text != "" && t.UnmarshalText([]byte(text)) != nil {
		return input.Invalid(name, input.NotATime)
	}
	return nil
}

var pageParams = []param{
	{"query", "limit", "integer", "The most items to return, from 1 to 1000."},
	queryParam("cursor", "The next of the page before."),
}

func (c *call) page(defaultLimit int) (pawl.Page, error) {
	page := pawl.Page{Limit: defaultLimit, Cursor: c.query.Get("cursor")}
	if text := c.query.Get("limit"); text != "" {
		if page.Limit, _ = strconv.Atoi(text); page.Limit < 1 || page.Limit > pawl.MaxBatch {
			return page, input.Invalid("limit", "must be from 1 to %d", pawl.MaxBatch)
		}
	}
	return page, nil
}

// List is a page of items.
type List[T any] struct {
	Items []T     `json:"items" nullable:"false"`
	Next  *string `json:"next" doc:"The cursor of the next page, or null after the last."`
}

func listOf[T any](items []T, next string) List[T] {
	list := List[T]{Items: items}
	if items == nil {
		list.Items = []T{}
	}
	if next != "" {
		list.Next = &next
	}
	return list
}

// pageByName returns the page that the call asks for, of a list that is held whole.
func pageByName[T any](c *call, all []T, name func(T) string) (List[T], error) {
	page, err := c.page(pawl.MaxBatch)
	if err != nil {
		return List[T]{}, err
	}
	all = slices.DeleteFunc(all, func(item T) bool { return name(item) <= page.Cursor })
	slices.SortFunc(all, func(a, b T) int { return strings.Compare(name(a), name(b)) })
	if len(all) <= page.Limit {
		return listOf(all, ""), nil
	}
	return listOf(all[:page.Limit], name(all[page.Limit-1])), nil
}

// parseJobID answers 404, since no job has an id that is not one.
func parseJobID(text string) (pawl.ID, error) {
	id, err := pawl.ParseID(text)
	if err != nil {
		return 0, refusal(http.StatusNotFound, "job %.40q: not found", text)
	}
	return id, nil
}
