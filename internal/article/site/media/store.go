// Package media keeps copied pictures, sound and film in the database, under
// the hash of their bytes, so that every node can serve them.
package media

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/gabriel-vasile/mimetype"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
)

const (
	// MaxSize is the most bytes that a file may have.
	MaxSize = 128 << 20
	// chunkSize keeps each statement far below MySQL's packet limit, and each transaction short.
	chunkSize = 512 << 10
	// inMemory is the size past which a file waits on disk for its hash to be known.
	inMemory = 4 << 20
)

// Fetching a file again does not mend these.
var (
	// ErrTooLarge is returned for a file of more than [MaxSize] bytes.
	ErrTooLarge = fmt.Errorf("the file is larger than %d MiB", MaxSize>>20)
	// ErrType is returned for a file that is not a picture, sound or film.
	ErrType = errors.New("the file is not a picture, sound or film")
)

// File is a stored file.
type File struct {
	// Name is 32 hexadecimal digits and an extension.
	Name string
	// Type is the media type that its bytes show.
	Type string
	Size int64
}

// Path is where [Store.Handler] serves the file.
func (f File) Path() string { return "/media/" + f.Name }

func (f File) chunkID(offset int64) string {
	return f.Name + "/" + strconv.FormatInt(offset/chunkSize, 10)
}

type chunk struct {
	id   string
	data []byte
}

// link ties a file to an address that it came from, or to something that shows it.
type link struct {
	key  query.Raw
	name string
}

func linkFields(l *link) []any { return []any{&l.key, &l.name} }

var (
	//go:embed migrations
	migrations embed.FS
	tables     = schema.Define("media", migrations)

	files   = query.NewTable("pawl_media", "name, media_type, size", func(f *File) []any { return []any{&f.Name, &f.Type, &f.Size} })
	chunks  = query.NewTable("pawl_media_chunks", "id, data", func(c *chunk) []any { return []any{&c.id, &c.data} })
	sources = query.NewTable("pawl_media_sources", "source, name", linkFields)
	uses    = query.NewTable("pawl_media_uses", "shown_by, name", linkFields)
)

// Store holds files. It is safe for concurrent use.
type Store struct{ db *db.Store }

// Open migrates the tables.
func Open(ctx context.Context, store *db.Store) (*Store, error) {
	return &Store{db: store}, tables.Ensure(ctx, store)
}

func hashed(text string) query.Raw {
	sum := sha256.Sum256([]byte(text))
	return query.Raw(sum[:])
}

// Find returns the copies of those addresses that have one, by address.
func (s *Store) Find(ctx context.Context, addresses []string) (map[string]File, error) {
	byKey, keys := map[query.Raw]string{}, make([]query.Raw, len(addresses))
	for i, address := range addresses {
		keys[i] = hashed(address)
		byKey[keys[i]] = address
	}
	type copied struct {
		key query.Raw
		File
	}
	rows, err := query.Select(ctx, s.db, func(c *copied) []any { return append(files.Fields(&c.File), &c.key) },
		"SELECT m.name, media_type, size, source FROM pawl_media_sources s JOIN pawl_media m ON m.name = s.name WHERE source IN (?)", keys)
	found := make(map[string]File, len(rows))
	for _, row := range rows {
		found[byKey[row.key]] = row.File
	}
	return found, err
}

// Put stores what was fetched from an address, holding a few MiB of it in
// memory at most. The file is not public until [Store.Show] names it.
func (s *Store) Put(ctx context.Context, address string, body io.Reader) (File, error) {
	hash := sha256.New()
	body = io.TeeReader(io.LimitReader(body, MaxSize+1), hash)
	head, err := io.ReadAll(io.LimitReader(body, inMemory))
	if err != nil {
		return File{}, err
	}
	kind := mimetype.Detect(head)
	if family, _, _ := strings.Cut(kind.String(), "/"); family != "image" && family != "audio" && family != "video" {
		return File{}, fmt.Errorf("%w: it is %s", ErrType, kind)
	}
	file, whole := File{Type: kind.String(), Size: int64(len(head))}, io.Reader(bytes.NewReader(head))
	if len(head) == inMemory {
		spool, err := os.CreateTemp("", "pawl-media-")
		if err != nil {
			return File{}, err
		}
		if os.Remove(spool.Name()) != nil { // Windows removes no open file
			defer os.Remove(spool.Name())
		}
		defer spool.Close()
		rest, err := io.Copy(spool, body)
		if err != nil {
			return File{}, err
		}
		file.Size, whole = file.Size+rest, io.MultiReader(whole, io.NewSectionReader(spool, 0, rest))
	}
	if file.Size > MaxSize {
		return File{}, ErrTooLarge
	}
	file.Name = fmt.Sprintf("%x%s", hash.Sum(nil)[:16], kind.Extension())
	return file, s.write(ctx, address, file, whole)
}

// write can be cut short and repeated, by several nodes at once: all write the same rows.
func (s *Store) write(ctx context.Context, address string, file File, body io.Reader) error {
	stored, err := query.Value[int64](ctx, s.db, "SELECT size FROM pawl_media WHERE name = ?", file.Name)
	if err != nil {
		return err
	}
	buffer := make([]byte, min(chunkSize, file.Size))
	for offset := stored; ; offset += chunkSize {
		var rows []chunk
		if data := buffer[:min(chunkSize, file.Size-offset)]; len(data) > 0 {
			if _, err := io.ReadFull(body, data); err != nil {
				return err
			}
			rows = []chunk{{file.chunkID(offset), data}}
		}
		last := offset+chunkSize >= file.Size
		err := s.db.Tx(ctx, func(tx *db.Tx) error {
			if _, err := chunks.InsertMissing(ctx, tx, rows); err != nil || !last {
				return err
			}
			if _, err := files.InsertMissing(ctx, tx, []File{file}); err != nil {
				return err
			}
			return sources.Upsert(ctx, tx, []link{{hashed(address), file.Name}}, 1, "name = new.name")
		})
		if err != nil || last {
			return err
		}
	}
}

// Show makes files public on behalf of owner, in place of those that it showed
// before. A file is public while any owner shows it.
func (s *Store) Show(ctx context.Context, tx *db.Tx, owner string, shown []File) error {
	rows := make([]link, len(shown))
	for i, file := range shown {
		rows[i] = link{hashed(owner), file.Name}
	}
	if _, err := query.Exec(ctx, tx, "DELETE FROM pawl_media_uses WHERE shown_by = ?", hashed(owner)); err != nil {
		return err
	}
	_, err := uses.InsertMissing(ctx, tx, rows)
	return err
}
