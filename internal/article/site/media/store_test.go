package media_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/site/media"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
)

func open(t *testing.T, url string) (*db.Store, *media.Store) {
	store := testdb.Open(t, url)
	files, err := media.Open(t.Context(), store)
	if err != nil {
		t.Fatal(err)
	}
	return store, files
}

func noise(start string, size int64) io.Reader {
	return io.LimitReader(io.MultiReader(strings.NewReader(start), rand.NewChaCha8([32]byte{})), size)
}

func get(handler http.Handler, path string, header ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	if len(header) == 2 {
		r.Header.Set(header[0], header[1])
	}
	handler.ServeHTTP(w, r)
	return w
}

func TestFilesOfEverySizeComeBack(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		_, files := open(t, url)
		sizes := []int64{20, 512 << 10, 512<<10 + 1, 4 << 20}
		if strings.HasPrefix(url, "mysql") {
			sizes = append(sizes, 17<<20) // over MariaDB's packet limit
		}
		for _, size := range sizes {
			want, _ := io.ReadAll(noise("GIF89a", size))
			file, err := files.Put(t.Context(), "https://example.com/a", bytes.NewReader(want))
			if err != nil || file.Type != "image/gif" || !strings.HasSuffix(file.Name, ".gif") {
				t.Fatalf("%d bytes: %+v, %v", size, file, err)
			}
			if got := get(files.PreviewHandler(), file.Path()); !bytes.Equal(got.Body.Bytes(), want) {
				t.Errorf("%d bytes came back as %d others", size, got.Body.Len())
			}
			if size > 1<<20 {
				got := get(files.PreviewHandler(), file.Path(), "Range", "bytes=524280-524299")
				if got.Code != http.StatusPartialContent || !bytes.Equal(got.Body.Bytes(), want[524280:524300]) {
					t.Errorf("a range across two chunks gave %d", got.Code)
				}
			}
		}
	})
}

func TestTheSameBytesAreStoredOnce(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		store, files := open(t, url)
		addresses := []string{"https://example.com/a", "https://example.com/A", "https://example.com/" + strings.Repeat("b", 2000)}
		var group sync.WaitGroup
		for _, address := range append(addresses, addresses...) {
			group.Go(func() {
				if _, err := files.Put(t.Context(), address, noise("\xff\xfb\x90\x00", 700_000)); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		found, err := files.Find(t.Context(), append(addresses, "https://example.com/other"))
		if err != nil || len(found) != 3 || found[addresses[0]] != found[addresses[2]] || found[addresses[1]].Type != "audio/mpeg" {
			t.Errorf("found %v, %v", found, err)
		}
		if n, err := query.Value[int](t.Context(), store, "SELECT COUNT(*) FROM pawl_media_chunks"); n != 2 {
			t.Errorf("%d chunks, %v", n, err)
		}
	})
}

func TestAFileIsPublicWhileSomethingShowsIt(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		store, files := open(t, url)
		file, err := files.Put(t.Context(), "a", strings.NewReader(`<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>`))
		if err != nil {
			t.Fatal(err)
		}
		show := func(want int, owner string, shown ...media.File) {
			t.Helper()
			err := store.Tx(t.Context(), func(tx *db.Tx) error { return files.Show(t.Context(), tx, owner, shown) })
			if got := get(files.Handler(), file.Path()); err != nil || got.Code != want {
				t.Fatalf("status %d, want %d; %v", got.Code, want, err)
			}
		}
		show(404, "one")
		show(200, "one", file, file)
		header := get(files.Handler(), file.Path()).Header()
		for name, want := range map[string]string{
			"Content-Type": "image/svg+xml", "X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox;", "Cache-Control": "immutable",
		} {
			if !strings.Contains(header.Get(name), want) {
				t.Errorf("%s is %q", name, header.Get(name))
			}
		}
		if got := get(files.Handler(), file.Path(), "If-None-Match", header.Get("ETag")); got.Code != http.StatusNotModified {
			t.Errorf("a revalidation gave %d", got.Code)
		}
		show(200, "two", file)
		show(200, "one")
		show(404, "two")
		if got := get(files.Handler(), "/media/%00%ff"); got.Code != 404 || got.Header().Get("Cache-Control") != "no-store" {
			t.Errorf("a bad name gave %d, %v", got.Code, got.Header())
		}
	})
}

func TestRefusalsStoreNothingAndTakeLittleMemory(t *testing.T) {
	store, files := open(t, testdb.URL(t, testdb.SQLite))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for body, want := range map[io.Reader]error{
		strings.NewReader("<html><body>404</body></html>"):                          media.ErrType,
		strings.NewReader(""):                                                       media.ErrType,
		noise("GIF89a", media.MaxSize+1):                                            media.ErrTooLarge,
		io.MultiReader(noise("GIF89a", 100), iotest.ErrReader(io.ErrUnexpectedEOF)): io.ErrUnexpectedEOF,
	} {
		if _, err := files.Put(t.Context(), "a", body); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 32<<20 {
		t.Errorf("allocated %d MiB", used>>20)
	}
	if n, err := query.Value[int](t.Context(), store, "SELECT COUNT(*) FROM pawl_media_chunks"); n != 0 || err != nil {
		t.Errorf("%d chunks, %v", n, err)
	}
}
