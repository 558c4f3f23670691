package alipay

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/order/pay"
)

const (
	methodDownload = "alipay.open.app.alipaycert.download"
	// probeOrder is no order's id. The answer to a query for it names Alipay's present certificate.
	probeOrder = "pawl_certificate_check"
)

// Refresh implements [pay.Keyed].
func (c *Channel) Refresh(ctx context.Context) error {
	if c.downloaded == nil {
		return nil
	}
	return c.downloaded.Refresh(ctx)
}

// Inspect implements [pay.Keyed].
func (c *Channel) Inspect(ctx context.Context) (all []pay.Expiry) {
	add := func(certificate *x509.Certificate, what, remedy string) {
		if certificate != nil {
			all = append(all, pay.Expiry{What: what, Remedy: remedy, At: certificate.NotAfter})
		}
	}
	const replace = "Download the new one from Alipay's console, and replace the file."
	k := c.keys(ctx)
	add(k.app.certificate, section+".app_cert", "Renew it in Alipay's console, and replace it together with private_key.")
	add(k.alipay.Certificate, section+".alipay_key", replace)
	for _, root := range k.roots {
		add(root, section+".root_cert", replace)
	}
	if c.downloaded != nil {
		if latest := c.downloaded.Latest(ctx); latest != nil && latest.NotAfter.After(k.alipay.Certificate.NotAfter) {
			add(latest, "Alipay's certificate "+serials(latest), "Renew it in Alipay's console.")
		}
	}
	return all
}

// fetch is a [pay.Fetch]. Only the gateway names the certificate to download, and never a notification.
func (c *Channel) fetch(ctx context.Context, serial string, known []*x509.Certificate) ([]*x509.Certificate, error) {
	k := c.keys(ctx)
	if serial == "" {
		answer, err := c.exchange(ctx, k, methodQuery, request{OutTradeNo: probeOrder}, nil)
		if err != nil {
			return nil, err
		} else if serial = answer.serial; serial == "" {
			return nil, answer.unverified(methodQuery, "it names no certificate")
		}
	}
	// Only the present certificate is kept, since the last one may have been replaced for good reason.
	if serial == serials(k.alipay.Certificate) {
		return nil, nil
	} else if slices.ContainsFunc(known, named(serial)) {
		return known, nil
	}
	// This answer may be signed by the very key that it carries. The roots vouch for it instead.
	answer, err := c.exchange(ctx, k, methodDownload, request{CertSerial: serial}, nil)
	if err != nil {
		return nil, err
	}
	file, err := base64.StdEncoding.DecodeString(answer.CertContent)
	if err != nil || len(file) == 0 {
		return nil, answer.unverified(methodDownload, "it holds no certificate")
	}
	certificate, err := k.trust(file, serial, c.env.Time())
	if err != nil {
		return nil, pay.Fail(methodDownload, pay.ErrRefused, "the certificate %v", err)
	}
	return []*x509.Certificate{certificate}, nil
}

func named(serial string) func(*x509.Certificate) bool {
	return func(c *x509.Certificate) bool { return serials(c) == serial }
}

// trust verifies a downloaded chain, and returns its first certificate.
func (k keys) trust(file []byte, serial string, now time.Time) (*x509.Certificate, error) {
	key, err := pay.ParseCertificate(file)
	if err != nil {
		return nil, err
	}
	leaf, configured := key.Certificate, k.alipay.Certificate
	switch {
	case serials(leaf) != serial:
		return nil, errors.New("is not the one that was asked for")
	case !inForce(leaf, now):
		return nil, fmt.Errorf("is valid only from %s to %s", leaf.NotBefore.Format(time.DateOnly), leaf.NotAfter.Format(time.DateOnly))
	case !rooted(leaf, append(pay.ParseBundle(file)[1:], k.alipay.chain...), k.roots, now):
		return nil, errors.New("does not lead to a root in root_cert")
	case leaf.Subject.CommonName != configured.Subject.CommonName, !bytes.Equal(leaf.RawIssuer, configured.RawIssuer):
		// The roots also vouch for every merchant, and one of them is a commercial authority's.
		// The name of Alipay's certificate has the merchant's PID in it, and outlasts a renewal.
		return nil, errors.New("has another name or issuer than alipay_key: if Alipay's console offers a new alipayCertPublicKey_RSA2.crt, replace the file")
	}
	return leaf, nil
}

// rooted does the work of [x509.Certificate.Verify], which refuses Alipay's
// authorities because they are not marked as such. Allowing only one between
// leaf and root keeps a merchant's certificate from posing as one.
func rooted(leaf *x509.Certificate, authorities, roots []*x509.Certificate, now time.Time) bool {
	issued := func(child *x509.Certificate) func(*x509.Certificate) bool {
		return func(parent *x509.Certificate) bool {
			return bytes.Equal(child.RawIssuer, parent.RawSubject) && inForce(parent, now) && (parent.IsCA || !parent.BasicConstraintsValid) &&
				child.SignatureAlgorithm != x509.SHA1WithRSA && parent.CheckSignature(child.SignatureAlgorithm, child.RawTBSCertificate, child.Signature) == nil
		}
	}
	return slices.ContainsFunc(roots, issued(leaf)) || slices.ContainsFunc(authorities, func(authority *x509.Certificate) bool {
		return issued(leaf)(authority) && slices.ContainsFunc(roots, issued(authority))
	})
}

// inForce allows for a certificate made a moment ago, by a clock that is ahead.
func inForce(c *x509.Certificate, now time.Time) bool {
	return now.Add(5*time.Minute).After(c.NotBefore) && now.Before(c.NotAfter)
}
