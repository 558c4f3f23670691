package pay

import (
	"context"
	"crypto/x509"
	"net/http"
	"time"
)

// Env is what a channel needs of the node. The zero value works: it uses this
// machine's clock, tells nobody of trouble, and keeps certificates in memory.
type Env struct {
	Now       func() time.Time
	Transport http.RoundTripper
	// Alert tells a person. It is called again if it fails.
	Alert func(context.Context, Trouble) error
	Shelf Shelf
}

// Trouble is a fault with keys that needs a person. It holds no secret.
type Trouble struct {
	// Field is the key's place in the configuration.
	Field         string
	Text, Chinese string
}

// Shelf keeps downloaded certificates for other nodes and for the next start.
type Shelf interface {
	Load(ctx context.Context, account string) ([]*x509.Certificate, error)
	// Save replaces the account's certificates.
	Save(ctx context.Context, account string, certificates []*x509.Certificate) error
}

// Keyed is a channel whose keys need upkeep.
type Keyed interface {
	Channel
	// Inspect looks at the key files, and lists the certificates that must be
	// replaced before they expire.
	Inspect(ctx context.Context) []Expiry
	// Refresh downloads and verifies the provider's certificates, if it has any.
	Refresh(ctx context.Context) error
}

// Expiry is the end of a certificate.
type Expiry struct {
	// What names the certificate, and Remedy says what to do.
	What, Remedy string
	At           time.Time
}

// Time returns the present.
func (e Env) Time() time.Time {
	if e.Now == nil {
		return time.Now()
	}
	return e.Now()
}

// databaseTime limits how long an alert or the shelf can hold up the call that needed it.
const databaseTime = time.Second

// Raise sends an alert, and reports whether it went.
func (e Env) Raise(ctx context.Context, trouble Trouble) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), databaseTime)
	defer cancel()
	return e.Alert == nil || e.Alert(ctx, trouble) == nil
}

// China is the zone of the providers' times.
var China = time.FixedZone("GMT+8", 8*60*60)
