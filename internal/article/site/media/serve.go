package media

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/query"
)

// Reader returns a file's bytes, of which it holds one chunk at a time.
func (s *Store) Reader(ctx context.Context, file File) *io.SectionReader {
	return io.NewSectionReader(&chunkReader{ctx: ctx, store: s, file: file}, 0, file.Size)
}

type chunkReader struct {
	ctx   context.Context
	store *Store
	file  File
	held  chunk
}

func (r *chunkReader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if id := r.file.chunkID(at); id != r.held.id {
			data, err := query.Value[[]byte](r.ctx, r.store.db, "SELECT data FROM pawl_media_chunks WHERE id = ?", id)
			if err != nil {
				return n, err
			}
			r.held = chunk{id, data}
		}
		if at%chunkSize >= int64(len(r.held.data)) {
			return n, fmt.Errorf("a part of the file %s is missing from the database", r.file.Name)
		}
		n += copy(p[n:], r.held.data[at%chunkSize:])
	}
	return n, nil
}

// Handler serves the public files, each at a path that ends in its name.
func (s *Store) Handler() http.Handler {
	return s.serve("public, max-age=31536000, immutable",
		"WHERE name = ? AND EXISTS (SELECT 1 FROM pawl_media_uses u WHERE u.name = pawl_media.name)")
}

// PreviewHandler is like [Store.Handler] for every file, and so belongs behind a sign-in.
func (s *Store) PreviewHandler() http.Handler {
	return s.serve("private, max-age=3600", "WHERE name = ?")
}

var fileName = regexp.MustCompile(`^[0-9a-f]{32}(\.\w{1,10})?$`)

func (s *Store) serve(caching, condition string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Content-Security-Policy", "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'")
		header.Set("Cache-Control", "no-store")
		var found []File
		var err error
		if name := path.Base(r.URL.Path); fileName.MatchString(name) {
			found, err = files.Select(r.Context(), s.db, condition, name)
		}
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			http.Error(w, "method not allowed", http.StatusMethodNotAllowed)
		case err != nil:
			header.Set("Retry-After", "5")
			http.Error(w, "the file is unavailable at present", http.StatusServiceUnavailable)
		case len(found) == 0:
			http.NotFound(w, r)
		default:
			header.Set("Cache-Control", caching)
			header.Set("Content-Type", found[0].Type)
			header.Set("ETag", `"`+found[0].Name+`"`)
			if strings.Contains(r.Header.Get("Range"), ",") {
				// Each of many ranges could cost a read of a whole chunk.
				r = r.Clone(r.Context())
				r.Header.Del("Range")
			}
			http.ServeContent(w, r, "", time.Time{}, s.Reader(r.Context(), found[0]))
		}
	})
}
