package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
)

// document is a YAML file that is read by way of JSON, so that the file and
// the API accept the same values, and numbers are never rounded.
type document struct {
	path string
	// lines has the line of each field, and templates the text of each value
	// that reads the environment.
	lines     map[string]int
	templates map[string]string
	anchors   map[string]ast.Node
	json      []byte
}

// maxExpanded stops aliases that multiply one another.
const maxExpanded = 64 << 20

func (d *document) decode(text []byte, target any) error {
	if !utf8.Valid(text) {
		return fmt.Errorf("%s: the file must be saved as UTF-8", d.path)
	}
	file, err := parser.ParseBytes([]byte(strings.ReplaceAll(string(input.TrimBOM(text)), "\r\n", "\n")), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		// The error's own text shows the lines around it, secrets and all.
		line := syntax.GetToken().Position.Line
		return d.at(line, "%s%s", syntax.GetMessage(), syntaxHint(text, line))
	} else if err != nil {
		return fmt.Errorf("%s: the file is not valid YAML", d.path)
	}
	d.lines, d.templates, d.anchors = map[string]int{}, map[string]string{}, map[string]ast.Node{}
	for _, doc := range file.Docs {
		switch doc.Body.(type) {
		case nil, *ast.DirectiveNode, *ast.NullNode:
			continue
		}
		if d.json != nil {
			return d.at(lineOf(doc.Body), "the file must hold one YAML document")
		}
		if doc.Body.Type() != ast.MappingType {
			return d.at(lineOf(doc.Body), "the file must be a mapping of keys to values")
		}
		if err := d.write("", doc.Body); err != nil {
			return err
		}
	}
	if d.json == nil {
		return nil
	}
	return d.locate(lenient.Decode(d.json, target))
}

// slips are mistakes that the parser's own messages do not explain.
var slips = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile(`[{\[].*[ \[]\$\{`), `inside braces or brackets, write "${NAME}" in quotes`},
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`^[ \w-]*(:?[\x{a0}\x{3000}]|：)`), "a key needs a plain colon and plain spaces, not full-width or no-break ones"},
}

func syntaxHint(text []byte, line int) string {
	if lines := strings.Split(string(text), "\n"); line >= 1 && line <= len(lines) {
		for _, slip := range slips {
			if slip.pattern.MatchString(lines[line-1]) {
				return " (" + slip.hint + ")"
			}
		}
	}
	return ""
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

func (d *document) at(line int, format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %s", d.path, line, fmt.Sprintf(format, args...))
}

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// locate adds the line of the field that err names, or of the nearest one around it.
func (d *document) locate(err error) error {
	invalid, ok := errors.AsType[*pawl.InvalidError](err)
	if !ok {
		return err
	}
	field, reason := invalid.Field, invalid.Reason
	for field != "" && d.lines[field] == 0 {
		field = field[:len(field)-1]
	}
	if template, ok := d.templates[field]; ok {
		value, _ := expand(template)
		reason = quoted.ReplaceAllStringFunc(reason, func(text string) string {
			if part, err := strconv.Unquote(text); err == nil && strings.Contains(value, part) {
				return "(from the environment)"
			}
			return text
		})
	}
	return d.at(max(d.lines[field], 1), "%s %s", invalid.Field, reason)
}

// write appends node as JSON.
func (d *document) write(field string, node ast.Node) error {
	if len(d.json) > maxExpanded {
		return d.at(lineOf(node), "aliases make the file larger than %d MiB", maxExpanded>>20)
	}
	node, err := d.follow(node)
	if err != nil {
		return err
	}
	switch node := node.(type) {
	case *ast.MappingNode:
		return d.writeMapping(field, node)
	case *ast.SequenceNode:
		d.json = append(d.json, '[')
		for i, value := range node.Values {
			if err := d.writeChild(input.Field(field, strconv.Itoa(i)), lineOf(value), value); err != nil {
				return err
			}
		}
		d.close(']')
	case *ast.NullNode:
		d.json = append(d.json, "null"...)
	case *ast.BoolNode:
		d.json = strconv.AppendBool(d.json, node.Value)
	case *ast.LiteralNode:
		return d.writeText(field, node.Value.Value)
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.InfinityNode, *ast.NanNode:
		token := node.GetToken()
		if !strings.ContainsAny(token.Origin, `"'`) && number.MatchString(token.Value) {
			d.json = append(d.json, token.Value...)
			return nil
		}
		return d.writeText(field, token.Value)
	default:
		return d.at(lineOf(node), "%s uses a YAML tag: quote a value that begins with !", field)
	}
	return nil
}

// Other forms, such as 0123 and 0x1f, are more often codes than numbers, and stay text.
var number = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// follow returns the node that an anchor or an alias stands for.
func (d *document) follow(node ast.Node) (ast.Node, error) {
	switch node := node.(type) {
	case *ast.AnchorNode:
		name := node.Name.GetToken().Value
		if earlier, ok := d.anchors[name]; ok && earlier != node.Value {
			return nil, d.at(lineOf(node), "an anchor of this name is already on line %d", lineOf(earlier))
		}
		d.anchors[name] = node.Value
		return node.Value, nil
	case *ast.AliasNode:
		name := node.Value.GetToken().Value
		target, ok := d.anchors[name]
		if !ok || refersTo(target, name) {
			return nil, d.at(lineOf(node), "an alias must follow the end of its anchor; quote a value that begins with *")
		}
		return target, nil
	}
	return node, nil
}

func refersTo(node ast.Node, anchor string) bool {
	for _, alias := range ast.Filter(ast.AliasType, node) {
		if alias.(*ast.AliasNode).Value.GetToken().Value == anchor {
			return true
		}
	}
	return false
}

func (d *document) writeMapping(field string, node *ast.MappingNode) error {
	entries, err := d.entries(node, map[string]bool{})
	if err != nil {
		return err
	}
	d.json = append(d.json, '{')
	for _, entry := range entries {
		switch entry.Key.Type() {
		case ast.MappingKeyType, ast.TagType, ast.AnchorType, ast.AliasType:
			return d.at(lineOf(entry.Key), "a key must be plain or quoted text")
		}
		name := entry.Key.GetToken().Value
		d.json, _ = jsontext.AppendQuote(d.json, name)
		d.json = append(d.json, ':')
		if err := d.writeChild(input.Field(field, name), lineOf(entry.Key), entry.Value); err != nil {
			return err
		}
	}
	d.close('}')
	return nil
}

// entries returns a mapping's own entries, then those merged in with "<<",
// less any whose names are taken.
func (d *document) entries(node *ast.MappingNode, taken map[string]bool) (entries []*ast.MappingValueNode, err error) {
	var merged []ast.Node
	for _, entry := range node.Values {
		name := entry.Key.GetToken().Value
		if list, ok := entry.Value.(*ast.SequenceNode); ok && entry.Key.IsMergeKey() {
			merged = append(merged, list.Values...)
		} else if entry.Key.IsMergeKey() {
			merged = append(merged, entry.Value)
		} else if !taken[name] {
			taken[name], entries = true, append(entries, entry)
		}
	}
	for _, source := range merged {
		target, err := d.follow(source)
		if err != nil {
			return nil, err
		}
		mapping, ok := target.(*ast.MappingNode)
		if !ok {
			return nil, d.at(lineOf(source), "<< must be given a mapping")
		}
		more, err := d.entries(mapping, taken)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

func (d *document) writeChild(field string, line int, value ast.Node) error {
	d.lines[field] = line
	err := d.write(field, value)
	d.json = append(d.json, ',')
	return err
}

// close ends a list or an object, in place of its last comma.
func (d *document) close(bracket byte) {
	if last := len(d.json) - 1; d.json[last] == ',' {
		d.json = d.json[:last]
	}
	d.json = append(d.json, bracket)
}

func (d *document) writeText(field, template string) error {
	text, unset := expand(template)
	if unset != "" {
		return d.at(d.lines[field], "%s needs the environment variable %s, which is not set", field, unset)
	}
	if text != template {
		d.templates[field] = template
	}
	var err error
	if d.json, err = jsontext.AppendQuote(d.json, text); err != nil {
		return d.at(d.lines[field], "%s must be valid UTF-8", field)
	}
	return nil
}
