package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/server/api"
)

type keysCommand struct {
	remoteFlags
	List   keysList   `cmd:"" default:"withargs" help:"List API keys. This is the default."`
	Create keysCreate `cmd:"" help:"Create an API key, and print it."`
	Revoke keysRevoke `cmd:"" help:"Revoke an API key."`
}

type keysList struct{}

func (keysList) Run(r *remote) error {
	return showAll(r, "/v1/keys", func(keys []apikey.Key) {
		rows := table{{"NAME", "CREATED", "SCOPES"}}
		for _, key := range keys {
			rows.add(key.Name, localTime(key.CreatedAt), strings.Trim(fmt.Sprint(key.Scopes), "[]"))
		}
		rows.printList("There is only the admin key. Make another with: pawl keys create NAME --scope SCOPE")
	})
}

type keysCreate struct {
	Name   string         `arg:"" help:"Who or what will use the key."`
	Scopes []apikey.Scope `name:"scope" aliases:"scopes" short:"s" required:"" placeholder:"SCOPE" help:"admin, read, enqueue:QUEUE, work:QUEUE, lock:NAME, order:SKU, stock:POOL or report:MACHINE, where a name may be *."`
}

// Run prints the key alone on standard output, for $(...).
func (c *keysCreate) Run(r *remote) error {
	return show(r, http.MethodPost, "/v1/keys", api.NewKey{Name: c.Name, Scopes: c.Scopes}, func(key api.CreatedKey) {
		fmt.Fprintf(os.Stderr, "Created key %s. Keep it now: it cannot be shown again.\n", c.Name)
		fmt.Println(printable(key.Secret))
	})
}

type keysRevoke struct {
	Name string `arg:"" help:"The key's name."`
}

func (c *keysRevoke) Run(r *remote) error {
	return show(r, http.MethodDelete, client.Path("keys", c.Name), nil, func(struct{}) { fmt.Printf("Revoked key %s.\n", c.Name) })
}
