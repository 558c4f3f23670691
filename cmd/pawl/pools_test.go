//go:build unix

package main

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testdb"
)

func (n *node) stop() {
	n.terminate()
	n.succeeds()
}

func TestPoolsAndTheSecretKeyOnSQLite(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	keyFile := u.path("pawl-data/secret.key")
	u.serve().stop()
	must(t, os.Remove(keyFile)) // nothing needs it yet
	n := u.serve()
	if info, err := os.Stat(keyFile); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatal(info, err)
	}

	u.write("cards.csv", "Widget;Gadget\nZQ1;007\nZQ2;008\nZQ1;007\n")
	contains(t, u.fails("pools", "import", "cards", "cards.csv"), "line 1 looks like a title or a header")
	contains(t, u.pawl("pools", "import", "cards", "cards.csv", "--header", "--columns", "A,B"), "2, so cards has 2 free", "is the same as line 2")
	contains(t, u.pawl("pools", "import", "other", "cards.csv", "--skip", "1"), "is free in cards")
	contains(t, u.pawl("pools", "set", "cards", "--low-below", "7"), "7          low")
	contains(t, u.pawl("pools"), "cards  2 ")

	request, err := http.NewRequest(http.MethodGet, n.url+"/metrics", nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+n.key)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	must(t, err)
	contains(t, string(metrics), `pawl_stock_items{pool="cards",status="free"} 2`, `pawl_stock_low{pool="cards"} 1`)
	n.stop()
	lacks(t, n.stderr.String(), "ZQ1")

	key, err := os.ReadFile(keyFile)
	must(t, err)
	must(t, os.Remove(keyFile))
	contains(t, u.fails("serve"), "put pawl-data/secret.key back")
	contains(t, u.fails("check"), "put pawl-data/secret.key back")
	if _, err := os.Stat(keyFile); err == nil {
		t.Error("a lost key was replaced")
	}
	u.write("pawl-data/secret.key", "another key, and long enough")
	contains(t, u.fails("serve"), "the secret key is not the one", "check pawl-data/secret.key")
	u.env = append(u.env, "PAWL_SECRET_KEY="+strings.TrimSpace(string(key)))
	contains(t, u.pawl("check"), "it fits the database")
	u.serve()
}

func TestAShortSecretKeyIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t, "PAWL_SECRET_KEY=only 15 letters")
	for _, command := range []string{"check", "serve"} {
		contains(t, u.fails(command), "PAWL_SECRET_KEY must have at least 16 characters")
	}
}

func TestASharedDatabaseIsGivenItsSecretKey(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		u := userOf(t, url)
		u.write("codes.txt", "ZQ1\n")
		n := u.serve()
		contains(t, u.fails("pools", "import", "cards", "codes.txt"), "PAWL_SECRET_KEY")
		n.stop()

		keyless := u.env
		u.env = append(u.env, "PAWL_SECRET_KEY=the first of two secret keys")
		n = u.serve()
		u.pawl("pools", "import", "cards", "codes.txt")
		n.stop()
		u.env = append(u.env, "PAWL_SECRET_KEY=the second of two secret keys")
		contains(t, u.fails("serve"), "the secret key is not the one", "check PAWL_SECRET_KEY")
		u.env = keyless
		contains(t, u.fails("serve"), "set PAWL_SECRET_KEY")
	})
}
