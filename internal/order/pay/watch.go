package pay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/input"
)

const (
	lookEvery = 100 * time.Millisecond
	// pairingTime is how long a key and its certificate may disagree with no alert.
	pairingTime = 30 * time.Second
	remindEvery = 24 * time.Hour
	maxKeyFile  = 256 << 10
)

// File is a key in the configuration: a path, or the key itself.
type File struct{ Field, Path string }

// pasted tells a key from a path. Even a key that is damaged or of the wrong
// kind must count, since errors quote paths.
func pasted(path string) bool {
	return strings.Contains(path, "-BEGIN") || strings.Contains(path, "\n") || len(path) > 64 && strings.Contains(path, "MII") || len(path) > 300
}

// Resolve reads the path of a [File] as relative to dir.
func Resolve(dir, path string) string {
	if path == "" || pasted(path) || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Invalid names the file in err.
func (f File) Invalid(err error) error {
	if pasted(f.Path) {
		return input.Invalid(f.Field, "%v", err)
	}
	return input.Invalid(f.Field, "(%s) %v", f.Path, err)
}

func (f File) read() (string, error) {
	if pasted(f.Path) {
		return f.Path, nil
	}
	var content []byte
	file, err := os.Open(f.Path)
	if err == nil {
		defer file.Close()
		content, err = io.ReadAll(io.LimitReader(file, maxKeyFile+1))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", f.Invalid(fmt.Errorf("cannot be read: %w", failure.Err))
	} else if len(content) > maxKeyFile {
		return "", f.Invalid(fmt.Errorf("is over %d KiB, so it is no key", maxKeyFile>>10))
	}
	return string(content), err
}

// unpaired is the error of files that are each sound but do not belong
// together. That is normal for a moment while they are replaced.
type unpaired struct{ error }

func (u unpaired) Unwrap() error { return u.error }

// Watched is what some files hold, kept up to date. It compares their content,
// since a swapped link or a copy need not change a file's size or time.
type Watched[T any] struct {
	env     Env
	section string
	files   []File
	parse   func(contents [][]byte) (T, error)

	current, previous atomic.Pointer[T]

	looking           sync.Mutex
	accepted          []string
	fault             string
	looked, nextAlert time.Time
}

// Watch reads files that must change together. parse gets their contents in
// order, and section is their place in the configuration.
func Watch[T any](env Env, section string, parse func(contents [][]byte) (T, error), files ...File) (*Watched[T], error) {
	w := &Watched[T]{env: env, section: section, files: files, parse: parse, looked: env.Time()}
	return w, w.load()
}

// Get returns the last sound value. It first looks at the files, unless that
// was done a moment ago or another caller is doing it.
func (w *Watched[T]) Get(ctx context.Context) T {
	if w.looking.TryLock() {
		defer w.looking.Unlock()
		if now := w.env.Time(); now.Sub(w.looked).Abs() >= lookEvery {
			w.looked = now
			w.report(ctx, now, w.load())
		}
	}
	return w.Last()
}

// Last returns the last sound value, with no look at the files.
func (w *Watched[T]) Last() T { return *w.current.Load() }

// Previous returns the value before the last, or nil.
func (w *Watched[T]) Previous() *T { return w.previous.Load() }

func (w *Watched[T]) load() (err error) {
	texts, contents := make([]string, len(w.files)), make([][]byte, len(w.files))
	for i, file := range w.files {
		if texts[i], err = file.read(); err != nil {
			return err
		}
		contents[i] = []byte(texts[i])
		if err := checkWhole(contents[i]); err != nil {
			return file.Invalid(err)
		}
	}
	if slices.Equal(texts, w.accepted) {
		return nil
	}
	value, err := w.parse(contents)
	if err == nil {
		w.accepted = texts
		w.previous.Store(w.current.Swap(&value))
	}
	return err
}

func (w *Watched[T]) report(ctx context.Context, now time.Time, err error) {
	if err == nil {
		w.fault = ""
		return
	}
	if w.fault != err.Error() {
		w.fault, w.nextAlert = err.Error(), now
		if _, ok := errors.AsType[unpaired](err); ok {
			w.nextAlert = now.Add(pairingTime)
		}
	}
	if now.Before(w.nextAlert) {
		return
	}
	w.nextAlert = now.Add(pairingTime)
	if w.env.Raise(ctx, Trouble{
		Field:   w.section + "." + w.files[0].Field,
		Text:    fmt.Sprintf("%s.%v. The key from before stays in use, but Pawl will not start again until this is mended.", w.section, err),
		Chinese: fmt.Sprintf("新的密钥文件无法使用，仍在使用原来的密钥；修复之前 Pawl 无法重新启动。%s.%v", w.section, err),
	}) {
		w.nextAlert = now.Add(remindEvery)
	}
}
