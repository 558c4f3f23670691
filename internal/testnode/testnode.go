// Package testnode runs real `pawl serve` processes behind one address, for tests that kill them.
package testnode

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

var binary string

// Build builds pawl, for the caller and for every [Cluster]. Call it from TestMain.
func Build() (path string, remove func()) {
	dir, err := os.MkdirTemp("", "pawl-test")
	if err != nil {
		panic(err)
	}
	remove = func() { _ = os.RemoveAll(dir) }
	binary = filepath.Join(dir, "pawl")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binary, "github.com/pawl/pawl/cmd/pawl")
	if output, err := build.CombinedOutput(); err != nil {
		remove()
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	return binary, remove
}

// Environ returns the environment without the variables that would configure pawl.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "PAWL_") || strings.HasPrefix(entry, "OTEL_")
	})
}
