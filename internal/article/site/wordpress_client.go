package site

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/input"
)

const (
	wordpressTimeout = 2 * time.Minute
	maxAnswer        = 32 << 20
)

// restClient calls WordPress's REST API. It follows no redirect, which would turn a POST into a GET.
type restClient struct {
	config    WordPress
	home      string
	transport *http.Transport
	root      atomic.Pointer[string]
}

func newRESTClient(config WordPress) *restClient {
	home, _, _ := strings.Cut(config.URL, "?")
	home = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(home, "/"), "/wp-json"), "/index.php")
	return &restClient{config: config, home: home, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 8,
		// Under Apache's 5 s: a request on a connection that is being closed has an unknown outcome.
		IdleConnTimeout: 2 * time.Second,
	}}
}

// restError is a call that failed.
type restError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Data    struct {
		TermID int64 `json:"term_id"`
	} `json:"data"`

	status int // 0 if no answer came
	// unknown says that WordPress may yet do what was asked.
	unknown bool
}

func (e *restError) Error() string {
	if e.status == 0 {
		return "WordPress gave no answer: " + e.Message
	}
	return strings.TrimSuffix(fmt.Sprintf("WordPress answered %s: %.300s", strings.TrimSpace(fmt.Sprint(e.status, " ", e.Code)), e.Message), ": ")
}

// refusalOf returns the failed call in err, or an empty one.
func refusalOf(err error) *restError {
	if failure, ok := errors.AsType[*restError](err); ok {
		return failure
	}
	return &restError{}
}

// request is one call. Its body is a value to send as JSON, or an upload.
type request struct {
	method, route string
	query         url.Values
	body          any
}

type upload struct {
	name, mediaType string
	data            *io.SectionReader
}

func (c *restClient) call(ctx context.Context, r request, answer any) error {
	root := c.root.Load()
	if root == nil {
		return errors.New("the address of WordPress's API is not known yet")
	}
	return c.callAt(ctx, *root, r, answer)
}

func (c *restClient) callAt(ctx context.Context, root string, r request, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, wordpressTimeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	outgoing, err := c.build(ctx, root, r)
	if err != nil {
		return err
	}
	response, err := c.transport.RoundTrip(outgoing)
	if err != nil {
		return &Error{Err: &restError{Message: err.Error(), unknown: connected.Load()}, Down: !connected.Load()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	body = input.TrimBOM(body)
	failure := &restError{status: response.StatusCode}
	switch status := response.StatusCode; {
	case status/100 == 2 && err == nil && json.Unmarshal(body, answer) == nil:
		return nil
	case status/100 == 2:
		failure.Message, failure.unknown = "the answer broke off, or is not the API's JSON", true
	case status/100 == 3:
		to, _, _ := strings.Cut(response.Header.Get("Location"), "?")
		failure.Message = "it redirects to " + to + ": set wordpress.url to the address at which the site really is"
	default:
		// An answer without a code is not WordPress's own: a gateway may have given up while PHP goes on.
		_ = json.Unmarshal(body, failure)
		failure.unknown = failure.Code == "" && status >= 500 && status != http.StatusServiceUnavailable
	}
	refused := failure.Code != "" && (failure.status == http.StatusUnauthorized || failure.status == http.StatusForbidden)
	return &Error{Err: failure, Permanent: refused, Down: isOutage(failure.status)}
}

func (c *restClient) build(ctx context.Context, root string, r request) (*http.Request, error) {
	address, separator := root+r.route, "?"
	if strings.Contains(root, "?") {
		separator = "&"
	}
	if len(r.query) > 0 {
		address += separator + r.query.Encode()
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address, nil)
	if err != nil {
		return nil, err
	}
	outgoing.SetBasicAuth(c.config.User, c.config.Password)
	outgoing.Header.Set("User-Agent", "Pawl")
	outgoing.Header.Set("Accept", "application/json")
	outgoing.Header.Set("Cache-Control", "no-cache")
	switch body := r.body.(type) {
	case nil:
	case upload:
		outgoing.Body, outgoing.ContentLength = io.NopCloser(body.data), body.data.Size()
		outgoing.Header.Set("Content-Type", body.mediaType)
		outgoing.Header.Set("Content-Disposition", `attachment; filename="`+body.name+`"`)
	default:
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, permanent("write the request: %w", err)
		}
		outgoing.Body, outgoing.ContentLength = io.NopCloser(bytes.NewReader(encoded)), int64(len(encoded))
		outgoing.Header.Set("Content-Type", "application/json")
	}
	return outgoing, nil
}

// findRoot tries the form for pretty permalinks, and then the one that needs none.
func (c *restClient) findRoot(ctx context.Context) (err error) {
	for _, root := range []string{c.home + "/wp-json/", c.home + "/index.php?rest_route=/"} {
		var index struct {
			Namespaces []string `json:"namespaces"`
		}
		err = c.callAt(ctx, root, request{method: http.MethodGet, query: url.Values{"_fields": {"namespaces"}}}, &index)
		failure := refusalOf(err)
		// A refusal in WordPress's own words shows where the API is, too.
		if slices.Contains(index.Namespaces, "wp/v2") || failure.Code != "" && failure.status == http.StatusUnauthorized {
			c.root.Store(&root)
			return nil
		}
		if err != nil && (failure.status == 0 || failure.status >= 500 || isOutage(failure.status)) {
			return err
		}
	}
	if err == nil {
		err = errors.New("its index has no wp/v2")
	}
	return fmt.Errorf("no WordPress API was found at wordpress.url: %w", err)
}

type wordpressUser struct {
	Can struct {
		Publish    bool `json:"publish_posts"`
		Upload     bool `json:"upload_files"`
		Categories bool `json:"manage_categories"`
	} `json:"capabilities"`
}

// signIn comes before all else, since WordPress runs a request whose password it ignores as a stranger's.
func (c *restClient) signIn(ctx context.Context) (user wordpressUser, err error) {
	me := request{http.MethodGet, "wp/v2/users/me", url.Values{"context": {"edit"}, "_fields": {"capabilities"}}, nil}
	if err = c.call(ctx, me, &user); err != nil && refusalOf(err).Code == "" {
		// This is the first call, or the permalinks have changed.
		if err := c.findRoot(ctx); err != nil {
			return user, err
		}
		err = c.call(ctx, me, &user)
	}
	switch code := refusalOf(err).Code; code {
	case "incorrect_password", "invalid_username", "invalid_email":
		return user, permanent("WordPress refuses the user or the password (%s). The password must be an application password, from Users > Profile", code)
	case "rest_not_logged_in":
		return user, permanent("WordPress ignored the password, and took Pawl for an anonymous visitor. " +
			"Check that the user is right, and that the password is an application password, from Users > Profile; " +
			"that WordPress itself sees HTTPS (behind a proxy, set $_SERVER['HTTPS'] in wp-config.php); " +
			"and that the web server passes on the Authorization header (in Apache, CGIPassAuth On)")
	}
	return user, err
}
