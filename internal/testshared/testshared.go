// Package testshared finds test data that is kept outside the repository, in ../shared.
package testshared

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns the path of a file in ../shared, given with slashes.
// Where that folder is missing the test is skipped, or fails if CI is set.
// A file that is missing from the folder always fails the test.
func Path(t testing.TB, name string) string {
	t.Helper()
	shared := filepath.Join(filepath.Dir(repositoryRoot(t)), "shared")
	if _, err := os.Stat(shared); err != nil && os.Getenv("CI") == "" {
		t.Skipf("no shared test data: %v", err)
	}
	path := filepath.Join(shared, filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("shared test data: %v", err)
	}
	return path
}

// repositoryRoot returns the nearest folder with a go.mod at or above the working directory.
func repositoryRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			t.Fatal("no go.mod at or above the working directory")
		}
		dir = filepath.Dir(dir)
	}
}
