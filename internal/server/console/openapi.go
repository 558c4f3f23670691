package console

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// document is the part of an OpenAPI 3.1 document that the reference shows.
type document struct {
	Paths      map[string]map[string]specOperation
	Components struct{ Schemas map[string]*schema }
}

type specOperation struct {
	OperationID, Summary string
	Tags                 []string
	Security             []map[string][]string
	Parameters           []struct {
		Name, In, Description string
		Required              bool
		Schema                *schema
	}
	RequestBody specBody
	Responses   map[string]specBody
}

type specBody struct {
	Description string
	Content     map[string]struct{ Schema *schema }
}

func (b specBody) schema() *schema {
	for _, name := range slices.Sorted(maps.Keys(b.Content)) {
		return b.Content[name].Schema
	}
	return nil
}

type schema struct {
	Ref                 string `json:"$ref"`
	Format, Description string
	// Type is a name, or a list of that name and "null".
	Type, Default    any
	Enum             []any
	Minimum, Maximum *float64
	Items            *schema
	OneOf            []*schema
	Properties       map[string]*schema
	Required         []string
}

func (s *schema) kind() string {
	first := s.Type
	if list, ok := first.([]any); ok && len(list) > 0 {
		first = list[0]
	}
	name, _ := first.(string)
	return name
}

func (s *schema) doc() string {
	doc := s.Description
	if s.Minimum != nil && s.Maximum != nil {
		doc += fmt.Sprintf(" From %v to %v.", *s.Minimum, *s.Maximum)
	}
	if s.Default != nil {
		doc += fmt.Sprintf(" The default is %v.", s.Default)
	}
	return doc
}

func (d document) resolve(s *schema) *schema {
	if s != nil && s.Ref != "" {
		s = d.Components.Schemas[path.Base(s.Ref)]
	}
	return cmp.Or(s, &schema{})
}

// member is a parameter, or a field at any depth, named as in "jobs[].queue".
type member struct {
	Name, Type, Doc string
	Required        bool
}

// deepest ends the description of a type that holds itself.
const deepest = 5

// members lists an object's fields, the required ones first.
func (d document) members(prefix string, s *schema, depth int) (all []member) {
	if s = d.resolve(s); depth > deepest {
		return nil
	}
	if s.Items != nil {
		return d.members(prefix+"[]", s.Items, depth+1)
	}
	for _, form := range s.OneOf {
		all = append(all, d.members(prefix, form, depth+1)...)
	}
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Properties)), func(name string) bool { return slices.Contains(s.Required, name) })
	for i, name := range slices.Concat(s.Required, optional) {
		if field, full := s.Properties[name], strings.TrimPrefix(prefix+"."+name, "."); field != nil {
			all = append(all, member{full, d.typeOf(field), field.doc(), i < len(s.Required)})
			all = append(all, d.members(full, field, depth+1)...)
		}
	}
	return all
}

func (d document) typeOf(s *schema) string {
	s = d.resolve(s)
	var forms []string
	for _, form := range s.OneOf {
		forms = append(forms, d.typeOf(form))
	}
	for _, value := range s.Enum {
		forms = append(forms, fmt.Sprint(value))
	}
	switch {
	case forms != nil:
		return strings.Join(forms, " | ")
	case s.Items != nil:
		return d.typeOf(s.Items) + "[]"
	case s.Format == "date-time":
		return s.Format
	}
	return cmp.Or(s.kind(), "JSON")
}

// example is a body with only what is required.
func (d document) example(s *schema, depth int) string {
	switch s = d.resolve(s); {
	case depth > deepest:
		return "null"
	case s.Items != nil:
		return "[" + d.example(s.Items, depth+1) + "]"
	case s.kind() == "string":
		return `"…"`
	case s.kind() == "integer" || s.kind() == "number":
		return "1"
	case s.kind() == "boolean":
		return "true"
	}
	var fields []string
	for _, name := range s.Required {
		fields = append(fields, fmt.Sprintf("%q: %s", name, d.example(s.Properties[name], depth+1)))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
