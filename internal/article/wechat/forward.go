package wechat

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"
)

// forwardTime leaves some of WeChat's five seconds for the way there and back.
const forwardTime = 4500 * time.Millisecond

// Forwarder passes callbacks to the system that had the callback URL before.
type Forwarder struct {
	target    *url.URL
	transport *http.Transport
}

// NewForwarder fails if target is no http or https URL. It comes from the operator, so it may be private.
func NewForwarder(target string) (*Forwarder, error) {
	u, ok := parseHTTP(target)
	if !ok {
		return nil, errors.New("forward_to must be an http or https URL")
	}
	return &Forwarder{u, newTransport(net.Dialer{})}, nil
}

// Close drops idle connections.
func (f *Forwarder) Close() { f.transport.CloseIdleConnections() }

// Reply is an answer to a callback.
type Reply struct {
	Status      int
	ContentType string
	Body        []byte
}

// Success returns the reply that tells WeChat that there is nothing to say.
func Success() Reply { return Reply{Status: http.StatusOK, Body: []byte("success")} }

// Send writes the reply, in such a way that no browser runs what the other system wrote.
func (r Reply) Send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", cmp.Or(r.ContentType, "text/plain; charset=utf-8"))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", "sandbox")
	w.WriteHeader(r.Status)
	_, _ = w.Write(r.Body) // WeChat sends the message again if it misses the reply
}

// Forward sends the query and body unchanged, and returns the reply, whatever its status. It gives up 4.5 s after Receive.
// With an error it returns a 502 reply: sending that has WeChat deliver the message again.
func (f *Forwarder) Forward(ctx context.Context, d *Delivery) (Reply, error) {
	ctx, cancel := context.WithDeadline(ctx, d.received.Add(forwardTime))
	defer cancel()
	reply, err := f.post(ctx, d)
	if err != nil {
		return Reply{Status: http.StatusBadGateway}, fmt.Errorf("forward the callback to %s: %w", f.target.Host, err)
	}
	return reply, nil
}

func (f *Forwarder) post(ctx context.Context, d *Delivery) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.target.String(), bytes.NewReader(d.body))
	if err != nil {
		return Reply{}, errors.New("the URL is not valid") // err would quote it, password and all
	}
	if request.URL.RawQuery != "" {
		request.URL.RawQuery += "&"
	}
	request.URL.RawQuery += d.query
	if d.contentType != "" {
		request.Header.Set("Content-Type", d.contentType)
	}
	authorize(request, f.target.User)
	reply, err := f.transport.RoundTrip(request)
	if err != nil {
		return Reply{}, err
	}
	defer reply.Body.Close()
	body, err := readLimited(reply.Body, reply.ContentLength, MaxCallback)
	return Reply{reply.StatusCode, reply.Header.Get("Content-Type"), body}, err
}
