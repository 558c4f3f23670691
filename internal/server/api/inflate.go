package api

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"sync"
)

const (
	// A body that inflates to more than inflatedAtOnce is measured first, so that a bomb takes no more memory than that.
	inflatedAtOnce = 1 << 20
	// Such bodies cost their senders nothing, so they take turns within inflatedTogether.
	inflatedTogether = 32 << 20
)

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// inflate undoes the body's Content-Encoding, and stops as soon as the result
// passes limit. Call endInflating when the result has been used.
func (c *call) inflate(body []byte, limit int) ([]byte, error) {
	switch strings.ToLower(c.request.Header.Get("Content-Encoding")) {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
	default:
		c.writer.Header().Set("Accept-Encoding", "gzip")
		return nil, refusal(http.StatusUnsupportedMediaType, "the only Content-Encoding that is understood is gzip")
	}
	reader, source := gzipReaders.Get().(*gzip.Reader), bytes.NewReader(body)
	defer gzipReaders.Put(reader)
	defer source.Reset(nil) // or the pool would keep the body
	broken := func(error) error { return refusal(http.StatusBadRequest, "the body is not valid gzip") }
	if err := reader.Reset(source); err != nil {
		return nil, broken(err)
	}
	text, err := c.readUpTo(reader, min(limit, inflatedAtOnce)+1, len(body), broken)
	if err != nil || len(text) <= min(limit, inflatedAtOnce) {
		return text, err
	}
	rest, err := io.Copy(io.Discard, io.LimitReader(reader, int64(limit+1-len(text))))
	size := len(text) + int(rest)
	if size > limit {
		return nil, refusal(http.StatusRequestEntityTooLarge, "the body inflates past its limit of %d bytes", limit)
	} else if err != nil {
		return nil, broken(err)
	}
	if c.api.capacity.inflating.Acquire(c.ctx, int64(size)) != nil {
		return nil, refusal(http.StatusTooManyRequests, "too many large bodies are being inflated")
	}
	c.inflated = int64(size)
	if err := c.holdMemory(len(body) + size); err != nil {
		return nil, err
	}
	source.Reset(body)
	text = make([]byte, size)
	if err = reader.Reset(source); err == nil {
		_, err = io.ReadFull(reader, text)
	}
	return text, err
}

func (c *call) endInflating() {
	if c.inflated > 0 {
		c.api.capacity.inflating.Release(c.inflated)
	}
}
