package main

import (
	"fmt"
	"net/http"
	"os"

	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/server/api"
)

type consoleCommand struct{ remoteFlags }

var linkTerms = fmt.Sprintf("works once, within %.0f minutes", apikey.LinkLife.Minutes())

// Run prints the link alone on standard output, for $(...).
func (consoleCommand) Run(r *remote) error {
	return show(r, http.MethodPost, "/v1/console/links", nil, func(link api.SignInLink) {
		fmt.Fprintf(os.Stderr, "This link signs you in to the console. It %s.\n", linkTerms)
		fmt.Println(printable(r.client.URL() + link.Path))
	})
}
