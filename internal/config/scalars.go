package config

import (
	"errors"
	"os"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/input"
)

var variable = regexp.MustCompile(`\$\$\{|\$\{[A-Za-z_]\w*\}`)

// expand replaces each ${NAME}, and $${ with ${. It names a variable that is not set, if any.
func expand(template string) (text, unset string) {
	text = variable.ReplaceAllStringFunc(template, func(mark string) string {
		if mark == "$${" {
			return "${"
		}
		name := mark[2 : len(mark)-1]
		value, ok := os.LookupEnv(name)
		if !ok {
			unset = name
		}
		return value
	})
	return text, unset
}

// In YAML a field's type decides how a scalar is read: a secret may be all
// digits, and a number may come from the environment, which holds text.
var lenient = input.NewDecoder(
	scalar("a string", func(text string) (string, error) { return text, nil }),
	scalar("a whole number", strconv.Atoi),
	scalar("a number", func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }),
	scalar("true or false", strconv.ParseBool),
)

func scalar[T any](kind string, parse func(string) (T, error)) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, target *T) error {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == 'n' {
			return err
		}
		if *target, err = parse(token.String()); err != nil || token.Kind() == '{' || token.Kind() == '[' {
			return errors.New("must be " + kind)
		}
		return nil
	})
}
