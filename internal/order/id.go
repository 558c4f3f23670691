package order

import (
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"strings"
	"sync/atomic"
	"time"
)

// An id is 48 bits of milliseconds, 16 that count within one, and 64 random
// ones, in digits and capitals that sort as those bits do.
const idLength = 26

var idEncoding = base32.HexEncoding.WithPadding(base32.NoPadding)

type idSource struct{ last atomic.Int64 }

// next returns an id that is greater than this source's others.
func (s *idSource) next(now int64) string {
	for {
		last := s.last.Load()
		if stamp := max(last+1, now<<16); s.last.CompareAndSwap(last, stamp) {
			var id [16]byte
			binary.BigEndian.PutUint64(id[:], uint64(stamp))
			_, _ = rand.Read(id[8:])
			return idEncoding.EncodeToString(id[:])
		}
	}
}

// firstIDAt is above the ids made before t, and below the rest.
func firstIDAt(t time.Time) string {
	return idEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, uint64(min(max(0, t.UnixMilli()), 1<<48-1))<<16))
}

// isID keeps what could be no order's id away from the database.
func isID(text string) bool {
	return len(text) == idLength && !strings.ContainsFunc(text, func(r rune) bool { return (r < '0' || r > '9') && (r < 'A' || r > 'V') })
}
