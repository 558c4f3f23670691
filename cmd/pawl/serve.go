package main

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/server"
	"github.com/pawl/pawl/internal/server/console"
)

type serveCommand struct{ logFlags }

func givenAdminKey() string { return strings.TrimSpace(os.Getenv("PAWL_ADMIN_KEY")) }

func (c *serveCommand) Run(g *globals) error {
	cfg, err := g.load()
	if err != nil {
		return err
	}
	ctx := untilSignal()
	err = server.Run(ctx, cfg, server.Options{
		AdminKey: givenAdminKey(), Version: version(), Log: c.logger(),
		Ready: func(at server.Addresses) { fmt.Print(greeting(cfg, at)) },
	})
	if ctx.Err() != nil && errors.Is(err, context.Canceled) { // stopped while starting
		return nil
	}
	return err
}

// greeting says where the server is, and how to call it without showing the key.
func greeting(cfg *config.Config, at server.Addresses) string {
	keyPlace, key := "$PAWL_ADMIN_KEY", "$PAWL_ADMIN_KEY"
	if givenAdminKey() == "" {
		keyPlace, _ = filepath.Abs(cfg.Data.Path(config.AdminKeyFile))
		key = "$(cat " + shellWord(keyPlace) + ")"
	}
	text := fmt.Sprintf("Pawl is listening on %s%s\n", at.Main.URL, reach(cfg.Listen))
	if at.Public.URL != "" {
		text += fmt.Sprintf("  public port  %s%s\n", at.Public.URL, reach(cfg.Public.Listen))
	}
	signIn := at.Main.URL + console.Root + " (`pawl console` prints a sign-in link)"
	if at.SignIn != "" {
		signIn = at.SignIn + "\n               The link " + linkTerms + ". `pawl console` prints another."
	}
	return text + fmt.Sprintf(`  database     %v
  admin key    %s
  console      %s

Enqueue a job:
  curl%s -H "Authorization: Bearer %s" -d '{"payload":{"hello":"world"}}' %s

`, cfg.Database, keyPlace, signIn, pinFlags(at.Main.Certificate), key, shellWord(at.Main.URL+"/v1/queues/demo/jobs"))
}

func reach(listen string) string {
	if config.OnEveryInterface(listen) {
		return " and on every other interface"
	}
	return ""
}

// pinFlags have curl trust the server's own key, since its certificate may not name this address.
func pinFlags(der []byte) string {
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return " -k --pinnedpubkey sha256//" + base64.StdEncoding.EncodeToString(sum[:])
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
