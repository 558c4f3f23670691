package site

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// stagingFolder begins with a dot, so Hugo and Hexo pass over it.
const stagingFolder = ".pawl"

// stage is a folder in which one attempt prepares files, on the same file system as their place.
type stage struct{ dir string }

// newStage also removes the earlier stages of the same name: what a crash left,
// and what a holder that lost its job could still move into place.
func newStage(root, name string) (*stage, error) {
	parent := filepath.Join(root, stagingFolder)
	if err := makeFolder(parent); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(parent)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+".") {
			(&stage{filepath.Join(parent, entry.Name())}).discard()
		}
	}
	s := &stage{filepath.Join(parent, name+"."+rand.Text())}
	return s, os.Mkdir(s.dir, 0o777)
}

// discard may fail: the next stage of the same name tries again.
func (s *stage) discard() { _ = os.RemoveAll(s.dir) }

// write replaces a file whole and durably.
func (s *stage) write(ctx context.Context, path string, data io.Reader) error {
	file, err := os.Create(filepath.Join(s.dir, "part"))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return move(ctx, file.Name(), path)
}

// move renames durably, unless the job has been lost.
func move(ctx context.Context, from, to string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := makeFolder(filepath.Dir(to)); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(syncFolder(filepath.Dir(to)), syncFolder(filepath.Dir(from)))
}

// makeFolder is a durable [os.MkdirAll].
func makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot, and NTFS journals a rename
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
