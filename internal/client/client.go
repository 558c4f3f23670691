// Package client calls a Pawl server's HTTP API, for the commands.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/server/api"
)

const dialTimeout = 5 * time.Second

// Options say which server to call.
type Options struct {
	URL, Key string
	// Certificate, if set, is the only one that the server may present, in DER.
	// It need not name the server's address. Otherwise Roots are trusted, or the system's.
	Certificate []byte
	Roots       *x509.CertPool
	// Moved, if set, is asked for a new URL whenever no server answers.
	Moved func() (url string, ok bool)
}

// Client calls one server. It is safe for concurrent use.
type Client struct {
	options Options
	url     atomic.Pointer[string]
	// transport is used without an http.Client, which would follow redirects.
	transport *http.Transport
}

// New returns a client, without calling the server.
func New(options Options) (*Client, error) {
	u, err := url.Parse(options.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return nil, errors.New("the server's URL must be like http://127.0.0.1:7295")
	}
	trust := &tls.Config{RootCAs: options.Roots}
	if options.Certificate != nil {
		trust.InsecureSkipVerify = true // in favour of the stricter check below
		trust.VerifyConnection = func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].Raw, options.Certificate) {
				return errors.New("its certificate is not the one that the local server was started with")
			}
			return nil
		}
	}
	c := &Client{options: options, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig: trust, TLSHandshakeTimeout: dialTimeout, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
	}}
	c.url.Store(new(strings.TrimSuffix(options.URL, "/")))
	return c, nil
}

// URL returns the address of the server.
func (c *Client) URL() string { return *c.url.Load() }

// File is a body that is sent as it is.
type File struct {
	Content []byte
	Type    string
}

// Keyed is a body with an Idempotency-Key.
type Keyed struct {
	Key  string
	Body any
}

// Call sends in as JSON, unless it is nil or a [File], and reads the answer into out,
// unless that is. A refusal is an [*api.Problem].
func (c *Client) Call(ctx context.Context, method, path string, in, out any) error {
	var body bytes.Buffer
	contentType := "application/json"
	keyed, hasKey := in.(Keyed)
	if hasKey {
		in = keyed.Body
	}
	if file, ok := in.(File); ok {
		body, contentType = *bytes.NewBuffer(file.Content), file.Type
	} else if in != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(in); err != nil {
			return err
		}
	}
	base := *c.url.Load()
	request, err := http.NewRequestWithContext(ctx, method, base+path, &body)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.options.Key)
	request.Header.Set("Content-Type", contentType)
	if hasKey {
		request.Header.Set("Idempotency-Key", keyed.Key)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return c.unanswered(base, err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return c.unanswered(base, err)
	case response.StatusCode/100 != 2:
		problem := new(api.Problem)
		if json.Unmarshal(answer, problem) != nil || problem.Detail == "" {
			problem.Detail = fmt.Sprintf("%s answered %s, and not as Pawl does", base, response.Status)
		}
		problem.Status = response.StatusCode
		return problem
	case out != nil && len(answer) > 0 && json.Unmarshal(answer, out) != nil:
		return fmt.Errorf("%s did not answer as Pawl does", base)
	}
	return nil
}

// Close releases the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

func (c *Client) unanswered(base string, err error) error {
	if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "dial" {
		return fmt.Errorf("no answer from %s: %w", base, err)
	}
	if c.options.Moved != nil {
		if moved, ok := c.options.Moved(); ok {
			c.url.Store(&moved)
		}
	}
	return fmt.Errorf("no Pawl server is running at %s: start one with `pawl serve`, or give --url (%w)", base, err)
}

// Status returns that of a refusal, or 0 for any other outcome.
func Status(err error) int {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Status
	}
	return 0
}

// Refused reports whether the server understood a call and said no, so that
// repeating it would not help.
func Refused(err error) bool {
	status := Status(err)
	return status != 0 && status < http.StatusInternalServerError && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout
}

// Path joins the segments of a path under /v1, each escaped.
func Path(segments ...string) string {
	path := "/v1"
	for _, segment := range segments {
		path += "/" + url.PathEscape(segment)
	}
	return path
}
