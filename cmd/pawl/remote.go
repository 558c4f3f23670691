package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/api"
)

// remoteFlags are those of a group of commands that print a server's answers.
type remoteFlags struct {
	JSON bool `name:"json" help:"Print the server's answer as JSON."`
	serverFlags
}

// AfterApply lets the group's commands ask for a *remote.
func (f *remoteFlags) AfterApply(command *kong.Context) error {
	return command.BindToProvider(func(g *globals) (*remote, error) {
		server, err := f.connect(g)
		return &remote{server, f.JSON}, err
	})
}

// remote is a server, and how its answers are to be printed.
type remote struct {
	client *client.Client
	json   bool
}

func (r *remote) call(method, path string, in, out any) error {
	err := r.client.Call(context.Background(), method, path, in, out)
	if client.Status(err) == http.StatusUnauthorized && slices.Contains(os.Args, "--key") {
		return fmt.Errorf("%w (--key is the API key; a job's key is --job-key)", err)
	}
	return err
}

// show makes a call, and prints the answer as JSON or with render.
func show[T any](r *remote, method, path string, in any, render func(T)) error {
	answer := json.RawMessage("{}")
	if err := r.call(method, path, in, &answer); err != nil {
		return err
	}
	return present(r, answer, render)
}

// showAll is [show] for every page of a list.
func showAll[T any](r *remote, path string, render func([]T)) error {
	all := api.List[json.RawMessage]{Items: []json.RawMessage{}}
	for cursor := new(""); cursor != nil; {
		var page api.List[json.RawMessage]
		if err := r.call(http.MethodGet, path+"?cursor="+url.QueryEscape(*cursor), nil, &page); err != nil {
			return err
		}
		all.Items, cursor = append(all.Items, page.Items...), page.Next
	}
	return present(r, []byte(encode(all, "")), func(list api.List[T]) { render(list.Items) })
}

func present[T any](r *remote, answer json.RawMessage, render func(T)) error {
	if r.json {
		_, err := fmt.Println(encode(answer, "  "))
		return err
	}
	var value T
	if err := json.Unmarshal(answer, &value); err != nil {
		return err
	}
	render(value)
	return nil
}

// readPayload takes JSON from an argument, or from standard input if that is "-".
func readPayload(argument string) (json.RawMessage, error) {
	payload := []byte(argument)
	if argument == "-" {
		text, err := io.ReadAll(os.Stdin)
		if err != nil {
			return nil, err
		}
		payload = input.TrimBOM(text)
	}
	if !json.Valid(payload) {
		return nil, input.Invalid("the payload", `must be JSON, such as '{"to":"a@example.com"}' or '"some text"'`)
	}
	return payload, nil
}

// exact is an argument that identifies something. An empty one is refused: it
// comes from an unset variable, and would mean "no key" or "every job".
type exact string

// Decode reads the argument itself, which kong would mend if it were not valid UTF-8.
func (e *exact) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("text")
	if *e = exact(fmt.Sprint(token.Value)); err == nil && (*e == "" || !utf8.ValidString(string(*e))) {
		return input.Invalid("the value", "must be valid UTF-8, and not empty")
	}
	return err
}

func (e exact) ifGiven() *input.Exact {
	if e == "" {
		return nil
	}
	return new(input.Exact(e))
}
