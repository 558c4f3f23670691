package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/operator"
)

const (
	writeTimeout = time.Minute
	// A refused body is read on for this long, or its sender would see a reset and not the answer.
	lingerTimeout = 2 * time.Second
)

// call is one request and its answer.
type call struct {
	ctx context.Context
	// key is the caller's, or nil on a route for anyone.
	key *apikey.Key
	// guest tells apart callers who have no key, on a route that does.
	guest string
	// status may be changed by a handler.
	status int
	// late is set if the request came after the node began to stop.
	late bool

	api      *API
	route    *route
	request  *http.Request
	writer   http.ResponseWriter
	query    url.Values
	bodyRead bool
	held     int
	inflated int64
}

func (c *call) path(wildcard string) string { return c.request.PathValue(wildcard) }

// owner names whose budget the call draws on.
func (c *call) owner() string {
	if c.key == nil {
		return c.guest
	}
	return c.key.Name
}

func (c *call) operator() operator.Operator { return c.api.Desk.As(c.key.Name) }

var decoder = input.NewDecoder()

// readBody takes JSON whatever the Content-Type says, so that plain curl -d works.
func (c *call) readBody(target any) error {
	body, err := c.receive()
	switch empty := len(bytes.TrimSpace(body)) == 0; {
	case err != nil:
		return err
	case empty && c.request.Method == http.MethodPut: // a forgotten body must not erase what is stored
		return input.Invalid("body", "is required, since it replaces what is stored")
	case empty:
		return nil
	}
	err = decoder.Decode(body, target)
	if invalid, ok := errors.AsType[*pawl.InvalidError](err); ok && invalid.Field == "" {
		invalid.Field = "body"
	}
	return err
}

func (c *call) receive() ([]byte, error) { return c.receiveUpTo(c.route.maxBody, bodyTooLarge) }

func (c *call) receiveUpTo(limit int, tooLarge func(limit int) error) ([]byte, error) {
	if c.request.ContentLength == 0 {
		return nil, nil
	}
	if c.request.ContentLength > int64(limit) {
		return nil, tooLarge(limit)
	}
	most := limit + 1
	if c.request.ContentLength > 0 {
		most = int(c.request.ContentLength) + 1
	}
	body, err := c.readUpTo(c.request.Body, most, 0, func(err error) error {
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return refusal(http.StatusRequestTimeout, "the body did not arrive in time")
		}
		return refusal(http.StatusBadRequest, "the body broke off")
	})
	if len(body) > limit {
		return nil, tooLarge(limit)
	}
	c.bodyRead = err == nil
	return body, err
}

// readUpTo reads until the end, or until it has most bytes. It takes memory as they come, not
// as they are announced, on top of the held bytes. broken explains an error of the source.
func (c *call) readUpTo(source io.Reader, most, held int, broken func(error) error) ([]byte, error) {
	body := make([]byte, 0, min(most, smallBody))
	for {
		n, err := source.Read(body[len(body):cap(body)])
		switch body = body[:len(body)+n]; {
		case err == io.EOF || len(body) == most:
			return body, nil
		case err != nil:
			return nil, broken(err)
		case len(body) == cap(body):
			size := 2 * len(body)
			if size >= most-1 { // rather than copy it all again for the last byte
				size = most
			}
			if err := c.holdMemory(held + size); err != nil {
				return nil, err
			}
			body = append(make([]byte, 0, size), body...)
		}
	}
}

func bodyTooLarge(limit int) error {
	return refusal(http.StatusRequestEntityTooLarge,
		"the body is over its limit of %d bytes; a payload or result may have %d (1 MiB)", limit, pawl.MaxPayload)
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (c *call) reply(contentType string, answer any) error {
	if c.status == http.StatusNoContent {
		c.writer.WriteHeader(c.status)
		return nil
	}
	buffer := buffers.Get().(*bytes.Buffer)
	defer func() {
		if buffer.Reset(); buffer.Cap() <= 4*smallBody {
			buffers.Put(buffer)
		}
	}()
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(answer); err != nil {
		return err
	}
	// Only a read can still be refused: anything else has taken effect.
	if err := c.holdMemory(buffer.Len()); err != nil && c.request.Method == http.MethodGet {
		return err
	}
	header := c.writer.Header()
	header["Content-Type"], header["Content-Length"] = []string{contentType}, []string{strconv.Itoa(buffer.Len())}
	header["X-Content-Type-Options"] = noSniff
	c.limitWriting()
	c.writer.WriteHeader(c.status)
	_, _ = c.writer.Write(buffer.Bytes()) // a client that has gone cannot be told
	return nil
}

var noSniff = []string{"nosniff"}

func (c *call) limitWriting() {
	_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Now().Add(writeTimeout))
}

// refuse answers at once, without waiting for a body that has not come.
func (c *call) refuse(problem *Problem) {
	header := c.writer.Header()
	switch c.status = problem.Status; c.status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", cmp.Or(header.Get("Retry-After"), "1"))
	}
	unread := !c.bodyRead && c.request.ContentLength != 0 && c.request.ProtoMajor == 1
	if unread {
		header.Set("Connection", "close")
	}
	_ = c.replyProblem(problem)
	if control := http.NewResponseController(c.writer); unread && control.Flush() == nil {
		_ = control.SetReadDeadline(time.Now().Add(lingerTimeout))
		_, _ = io.CopyN(io.Discard, c.request.Body, 2*maxBatchBody)
	}
}
