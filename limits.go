package pawl

import (
	"context"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/system"
)

const (
	// MaxPayload is the size in bytes of the largest payload or result.
	MaxPayload = 1 << 20
	// MaxBatch is the most jobs that one claim, batch handler call or page takes.
	MaxBatch = 1000

	maxName     = 128
	maxKey      = 512
	maxWorker   = 200
	maxPriority = 100
	maxAttempts = 1000
	maxMessage  = 4 << 10
	maxDelay    = 100 * 365 * 24 * time.Hour
	minLease    = 100 * time.Millisecond
	maxLease    = 24 * time.Hour
)

// CheckName returns an [InvalidError] about field unless name is fit for a queue
// or a schedule: 1 to 128 letters, digits or . _ - :, the first a letter or digit.
func CheckName(field, name string) error {
	valid := name != "" && len(name) <= maxName
	for i := 0; valid && i < len(name); i++ {
		c := name[i]
		valid = 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
			i > 0 && strings.IndexByte("._-:", c) >= 0
	}
	if !valid {
		return invalid(field, "must be 1 to %d letters, digits or . _ - :, and begin with a letter or digit", maxName)
	}
	return nil
}

// checkOpenName is CheckName for calls that Pawl's own queues and schedules refuse.
func checkOpenName(ctx context.Context, field, name string) error {
	if strings.HasPrefix(name, system.Prefix) && !system.Allowed(ctx) {
		return invalid(field, "must not begin with %q: those names are Pawl's own", system.Prefix)
	}
	return CheckName(field, name)
}

func checkLength(field, text string, limit int) error {
	if len(text) > limit {
		return invalid(field, "is %d bytes, and the limit is %d", len(text), limit)
	}
	return nil
}

func checkSize(field string, value []byte) error {
	if len(value) > MaxPayload {
		return invalid(field, "is %d bytes, and the limit is %d (1 MiB)", len(value), MaxPayload)
	}
	return nil
}

// checkJSON accepts an empty value, which stands for null.
func checkJSON(field string, value []byte) error {
	if err := checkSize(field, value); err != nil {
		return err
	}
	if len(value) > 0 && (!utf8.Valid(value) || !json.Valid(value)) {
		return invalid(field, "must be valid JSON in UTF-8")
	}
	return nil
}

func checkRange[T int | float64](field string, value, lowest, highest T) error {
	if value >= lowest && value <= highest {
		return nil
	}
	return invalid(field, "must be from %v to %v", lowest, highest)
}

func checkDuration[T time.Duration | Duration](field string, value T, lowest, highest time.Duration) error {
	if d := time.Duration(value); d < lowest || d > highest {
		return invalid(field, "must be from %v to %v", Duration(lowest), Duration(highest))
	}
	return nil
}

// checkOptionalDuration is checkDuration for a value whose zero means the default.
func checkOptionalDuration[T time.Duration | Duration](field string, value T, lowest, highest time.Duration) error {
	if value == 0 {
		return nil
	}
	return checkDuration(field, value, lowest, highest)
}

// cleanText makes any text fit for storing and showing, in at most limit bytes.
func cleanText(text string, limit int) string {
	const ellipsis = "…"
	text = strings.ReplaceAll(strings.ToValidUTF8(text[:min(len(text), 2*limit)], "\uFFFD"), "\x00", "\uFFFD")
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
	}
	return text
}
