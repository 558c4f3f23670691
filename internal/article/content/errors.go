package content

import (
	"errors"
	"fmt"
)

// Limits on input. Beyond them the error is [ErrTooLarge].
const (
	// MaxPageSize is the most bytes that [ReadPage] takes.
	MaxPageSize = 32 << 20
	// MaxBodySize is the most bytes of HTML that [Clean] takes, or that a page's body may have.
	MaxBodySize = 8 << 20

	maxURLSize = 8 << 10
	maxTokens  = 500_000 // tags and texts in a body
)

var (
	// ErrLink is returned for an address that is not a WeChat article or album.
	ErrLink = errors.New("not a link to a WeChat article or album")
	// ErrUnknownPage is returned for a page that is neither an article nor one of WeChat's notices.
	ErrUnknownPage = errors.New("not a WeChat article page")
	// ErrTooLarge is returned for input that is too long or too deeply nested.
	ErrTooLarge = errors.New("too large to convert")

	errTooLong = fmt.Errorf("%w: the HTML, as given or as cleaned, is over %d MiB", ErrTooLarge, MaxBodySize>>20)
)
