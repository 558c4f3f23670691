package console

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
)

const referencePath = "/console/api"

func (con *Console) referencePages() {
	con.section(section{systemGroup, readers, "nav.api", referencePath, "M5 4.5L1.5 8L5 11.5M11 4.5L14.5 8L11 11.5M9.2 3l-2.4 10"})
	reference := sync.OnceValues(func() (referencePage, error) { return describeAPI(con.OpenAPI) })
	con.handle(readers, "GET "+referencePath, func(c *call) error {
		page, err := reference()
		if err != nil {
			return err
		}
		return c.show("reference", page)
	})
	con.handle(readers, "GET "+referencePath+"/openapi.json", func(c *call) error {
		text, err := con.OpenAPI.MarshalJSON()
		if err != nil {
			return err
		}
		return c.download("openapi", text)
	})
}

type referencePage struct {
	// Topics has the largest first.
	Topics []topic
	// Problem is the body of every error.
	Problem []member
}

type topic struct {
	Name       string
	Operations []operation
}

type operation struct {
	ID, Method, Path, Summary, Scope, Example string
	Params, Body, Answer                      []member
	Statuses                                  []string
}

func describeAPI(source json.Marshaler) (referencePage, error) {
	var d document
	text, err := source.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &d)
	}
	page, byTopic := referencePage{}, map[string][]operation{}
	for _, path := range slices.Sorted(maps.Keys(d.Paths)) {
		for _, method := range []string{"get", "post", "put", "patch", "delete"} {
			if op, ok := d.Paths[path][method]; ok {
				name := strings.Join(op.Tags, ", ")
				byTopic[name] = append(byTopic[name], d.operation(method, path, op))
				if page.Problem == nil {
					page.Problem = d.answer(op.Responses["default"])
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byTopic)) {
		page.Topics = append(page.Topics, topic{name, byTopic[name]})
	}
	slices.SortStableFunc(page.Topics, func(a, b topic) int { return len(b.Operations) - len(a.Operations) })
	return page, err
}

func (d document) operation(method, path string, op specOperation) operation {
	o := operation{ID: op.OperationID, Method: strings.ToUpper(method), Path: path, Summary: op.Summary}
	for _, schemes := range op.Security {
		for _, scopes := range schemes {
			o.Scope = strings.Join(scopes, " ")
		}
	}
	for _, p := range op.Parameters {
		o.Params = append(o.Params, member{p.Name, d.typeOf(p.Schema) + " (" + p.In + ")", p.Description, p.Required})
	}
	if body := op.RequestBody.schema(); body != nil {
		o.Body, o.Example = d.members("", body, 0), d.example(body, 0)
	}
	for _, status := range slices.Sorted(maps.Keys(op.Responses)) {
		if answer := op.Responses[status]; status != "default" {
			o.Statuses, o.Answer = append(o.Statuses, status+" "+answer.Description), d.answer(answer)
		}
	}
	return o
}

// answer marks no field as required, which asks nothing of a caller.
func (d document) answer(body specBody) []member {
	members := d.members("", body.schema(), 0)
	for i := range members {
		members[i].Required = false
	}
	return members
}

// Curl is a command that makes the call.
func (o operation) Curl(origin string) string {
	command := "curl "
	if o.Method != "GET" {
		command += "-X " + o.Method + " "
	}
	command += origin + o.Path
	if o.Scope != "" {
		command += " \\\n  -H \"Authorization: Bearer $PAWL_KEY\""
	}
	if o.Example != "" {
		command += " \\\n  -d '" + o.Example + "'"
	}
	return command
}
