//go:build unix

package main

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// demoUser has settings that would make any other command fail. tmp is their temporary folder.
func demoUser(t *testing.T) (u *user, tmp string) {
	tmp = t.TempDir()
	u = newUser(t, "TMPDIR="+tmp, "PAWL_LISTEN=nowhere", "PAWL_DATABASE=sqlite:real.db", "PAWL_DATA=real", "PAWL_CONFIG=missing.yaml", "PAWL_ADMIN_KEY=real")
	u.write("pawl.yaml", "not: known")
	return u, tmp
}

func holdsOnly(t *testing.T, folder string, want int) {
	t.Helper()
	if entries, err := os.ReadDir(folder); err != nil || len(entries) != want {
		t.Errorf("%s holds %v: %v", folder, entries, err)
	}
}

func TestDemoChecksItselfAndTouchesNothing(t *testing.T) {
	t.Parallel()
	u, tmp := demoUser(t)
	printed := u.pawl("demo", "--for", "5s", "--listen", "127.0.0.1:0")
	const some = ` +[1-9]\d*`
	for _, row := range []string{ // sent, repeats, failed tries, took effect, pending, need a person, lost, doubled
		"thumbnails.*" + some + some + some + some + " +0 +0 +0 +0",
		"ledger.*" + some + some + some + some + " +0 +0 +0 +0",
		"reports.*" + some + ` +0 +\d+` + some + " +0 +0 +0 +0",
		"exports.* 1 +0 +0 +0 +0 +1 +0 +0",
		"orders.*" + some + some + some + some + " +0 +2 +0 +0",
		"mail.*" + some + some + some + some + " +0 +[12] +0 +0",
	} {
		if !regexp.MustCompile("(?m)^" + row + "$").MatchString(printed) {
			t.Errorf("no row is like %s in:\n%s", row, printed)
		}
	}
	holdsOnly(t, tmp, 0)
	holdsOnly(t, u.dir, 1)
	contains(t, u.fails("demo", "--database", "sqlite:real.db"), "takes no --database")
	contains(t, u.fails("--data", "real", "demo"), "takes no --data")
	contains(t, u.fails("demo", "--for", "0s"), "above zero")
}

func TestDemoFindsAPortAndSettlesWhenInterrupted(t *testing.T) {
	t.Parallel()
	if taken, err := net.Listen("tcp", "127.0.0.1:7295"); err == nil {
		defer taken.Close()
		contains(t, newUser(t).fails("demo", "--listen", "127.0.0.1:7295"), "open the port")
	}
	u, tmp := demoUser(t)
	demo := u.start(binary, "demo")
	demo.await("Ctrl-C")
	folder := regexp.MustCompile(`--data (.+)`).FindStringSubmatch(demo.stdout.String())[1]
	contains(t, newUser(t).pawl("queues", "pause", "ledger", "--data", folder), "paused")
	must(t, demo.command.Process.Signal(os.Interrupt))
	contains(t, demo.succeeds(), "running on http://127.0.0.1:", "/console/sign-in?token=", "TOOK EFFECT", "Nothing was lost")
	holdsOnly(t, tmp, 0)
}

func TestOnlyTheDemoReachesSimulators(t *testing.T) {
	t.Parallel()
	const internal = "github.com/pawl/pawl/internal/"
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	must(t, err)
	for imported, want := range map[string]string{internal + "sim": internal + "demo", internal + "demo": "github.com/pawl/pawl/cmd/pawl"} {
		var importers []string
		for line := range strings.Lines(string(listed)) {
			if pkg, imports, _ := strings.Cut(line, " "); strings.Contains(imports, imported) && !strings.HasPrefix(pkg, imported) {
				importers = append(importers, pkg)
			}
		}
		if len(importers) != 1 || importers[0] != want {
			t.Errorf("%s is imported by %v", imported, importers)
		}
	}
}
