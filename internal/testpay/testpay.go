// Package testpay makes keys, certificates and clocks for the payment channels' tests.
package testpay

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/testshared"
)

// Must panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var keys sync.Map

// Key returns the same key for the same name.
func Key(name string) *rsa.PrivateKey {
	key, _ := keys.LoadOrStore(name, sync.OnceValue(func() *rsa.PrivateKey { return Must(rsa.GenerateKey(rand.Reader, 2048)) }))
	return key.(func() *rsa.PrivateKey)()
}

// PEM armours der.
func PEM(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}

// Private returns a [Key] in PEM.
func Private(name string) string {
	return PEM("PRIVATE KEY", Must(x509.MarshalPKCS8PrivateKey(Key(name))))
}

// Public returns the public half of a [Key] in PEM.
func Public(name string) string {
	return PEM("PUBLIC KEY", Must(x509.MarshalPKIXPublicKey(Key(name).Public())))
}

// Certificate is a certificate with its key.
type Certificate struct {
	*x509.Certificate
	Key *rsa.PrivateKey
}

// PEM armours the certificate.
func (c Certificate) PEM() string { return PEM("CERTIFICATE", c.Raw) }

// Issue certifies a [Key] for a year. The zero Certificate issues roots.
func (c Certificate) Issue(name, key string, changes ...func(*x509.Certificate)) Certificate {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0)}
	for _, change := range changes {
		change(template)
	}
	if c.Key == nil {
		c = Certificate{template, Key(key)}
	}
	der := Must(x509.CreateCertificate(rand.Reader, template, c.Certificate, Key(key).Public(), c.Key))
	return Certificate{Must(x509.ParseCertificate(der)), Key(key)}
}

// Write writes a file, and returns its path.
func Write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Sample returns one of the real signed messages, or its key.
func Sample(t testing.TB, name string) string {
	t.Helper()
	return string(Must(os.ReadFile(testshared.Path(t, "samples/pay/"+name))))
}

// Clock stands still until it is moved.
type Clock struct{ unixNano atomic.Int64 }

// NewClock returns a clock at start.
func NewClock(start time.Time) *Clock {
	c := &Clock{}
	c.unixNano.Store(start.UnixNano())
	return c
}

// Now returns the clock's time.
func (c *Clock) Now() time.Time { return time.Unix(0, c.unixNano.Load()) }

// Advance moves the clock.
func (c *Clock) Advance(d time.Duration) { c.unixNano.Add(int64(d)) }

// Provider answers requests in place of the network.
type Provider func(*http.Request) (status int, header http.Header, body string)

// RoundTrip implements [http.RoundTripper].
func (p Provider) RoundTrip(r *http.Request) (*http.Response, error) {
	status, header, body := p(r)
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(bytes.NewBufferString(body))}, nil
}

// Down is a provider that fails every request.
var Down = Provider(func(*http.Request) (int, http.Header, string) { return http.StatusBadGateway, nil, "" })

// Step returns the step at which a notification was refused, or nothing if err is nil.
func Step(err error) pay.Step {
	if err == nil {
		return ""
	} else if rejection, ok := errors.AsType[*pay.Rejection](err); ok {
		return rejection.Step
	}
	return pay.Step("no rejection: " + err.Error())
}
