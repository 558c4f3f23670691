package pay

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// seekTime keeps a callback that waits for a download inside WeChat Pay's 5 seconds.
	seekTime   = 3 * time.Second
	maxSeekers = 32
	// The shelf is read this often, to drop what the provider has withdrawn.
	rereadEvery = time.Minute
)

// Fetch downloads and verifies certificates, and returns all that are now to be
// trusted. serial is the one that is wanted, if the provider's answer named one.
type Fetch func(ctx context.Context, serial string, known []*x509.Certificate) ([]*x509.Certificate, error)

// Certificates are those that were downloaded for one account.
type Certificates struct {
	env     Env
	account string
	fetch   Fetch

	known atomic.Pointer[[]*x509.Certificate]
	// turn is held for a download or a reading of the shelf.
	turn    chan struct{}
	seekers atomic.Int32
	// Anyone can send a callback, so callbacks have a small allowance of their own.
	forCallbacks, forAnswers, forShelf, forRereading *rate.Limiter
}

// NewCertificates returns an empty set, which reads the shelf on first use.
// account must differ between merchants, and between a sandbox and the real thing.
func NewCertificates(env Env, account string, fetch Fetch) *Certificates {
	c := &Certificates{
		env: env, account: account, fetch: fetch, turn: make(chan struct{}, 1),
		forCallbacks: rate.NewLimiter(rate.Every(15*time.Second), 2),
		forAnswers:   rate.NewLimiter(rate.Every(5*time.Second), 2),
		forShelf:     rate.NewLimiter(rate.Every(time.Second), 2),
		forRereading: rate.NewLimiter(rate.Every(rereadEvery), 1),
	}
	c.known.Store(new([]*x509.Certificate))
	return c
}

// Known returns the set, expired ones included. It waits for no download.
func (c *Certificates) Known(ctx context.Context) []*x509.Certificate {
	select {
	case c.turn <- struct{}{}:
		if c.forRereading.AllowN(c.env.Time(), 1) {
			_ = c.readShelf(ctx) // what is in memory serves until the next time
		}
		<-c.turn
	default:
	}
	return *c.known.Load()
}

// Latest returns the certificate that expires last, or nil.
func (c *Certificates) Latest(ctx context.Context) (latest *x509.Certificate) {
	for _, certificate := range c.Known(ctx) {
		if latest == nil || certificate.NotAfter.After(latest.NotAfter) {
			latest = certificate
		}
	}
	return latest
}

// ErrNoCertificate means that the provider has no such certificate, as far as is known.
var ErrNoCertificate = errors.New("no valid certificate of the provider's fits")

// ForCallback returns an unexpired certificate that fits. If there is none it
// tries the shelf and then the provider, each at a bounded rate. Callers whose
// certificate is known never wait for that.
func (c *Certificates) ForCallback(ctx context.Context, fits func(*x509.Certificate) bool) (*x509.Certificate, error) {
	return c.seek(ctx, c.forCallbacks, "", fits)
}

// ForAnswer is like [Certificates.ForCallback], for the answer to a call, which named serial.
func (c *Certificates) ForAnswer(ctx context.Context, serial string, fits func(*x509.Certificate) bool) (*x509.Certificate, error) {
	return c.seek(ctx, c.forAnswers, serial, fits)
}

func (c *Certificates) seek(ctx context.Context, allowance *rate.Limiter, serial string, fits func(*x509.Certificate) bool) (*x509.Certificate, error) {
	find := func(all []*x509.Certificate) (*x509.Certificate, error) {
		now := c.env.Time()
		if i := slices.IndexFunc(all, func(x *x509.Certificate) bool { return now.Before(x.NotAfter) && fits(x) }); i >= 0 {
			return all[i], nil
		}
		return nil, ErrNoCertificate
	}
	if found, err := find(c.Known(ctx)); err == nil {
		return found, nil
	}
	if allowance == c.forCallbacks {
		defer c.seekers.Add(-1)
		if c.seekers.Add(1) > maxSeekers {
			return nil, ErrNoCertificate
		}
	}
	// A sender that hangs up must not waste the allowance.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), seekTime)
	defer cancel()
	release, err := c.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	found, err := find(*c.known.Load())
	if err != nil && c.forShelf.AllowN(c.env.Time(), 1) && c.readShelf(ctx) == nil {
		found, err = find(*c.known.Load())
	}
	if err != nil && allowance.AllowN(c.env.Time(), 1) {
		failure := c.download(ctx, serial)
		if found, err = find(*c.known.Load()); err != nil && failure != nil {
			err = failure
		}
	}
	return found, err
}

// Refresh downloads the set, whatever the allowances.
func (c *Certificates) Refresh(ctx context.Context) error {
	release, err := c.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := c.readShelf(ctx); err != nil {
		return err
	}
	return c.download(ctx, "")
}

func (c *Certificates) takeTurn(ctx context.Context) (release func(), err error) {
	select {
	case c.turn <- struct{}{}:
		return func() { <-c.turn }, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for the provider's certificates: %w", ctx.Err())
	}
}

func (c *Certificates) readShelf(ctx context.Context) error {
	if c.env.Shelf == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), databaseTime)
	defer cancel()
	stored, err := c.env.Shelf.Load(ctx, c.account)
	if err == nil {
		c.known.Store(&stored)
	}
	return err
}

func (c *Certificates) download(ctx context.Context, serial string) error {
	known := *c.known.Load()
	fresh, err := c.fetch(ctx, serial, known)
	if err != nil || slices.EqualFunc(fresh, known, (*x509.Certificate).Equal) {
		return err
	}
	c.known.Store(&fresh)
	if c.env.Shelf == nil {
		return nil
	}
	return c.env.Shelf.Save(ctx, c.account, fresh)
}
