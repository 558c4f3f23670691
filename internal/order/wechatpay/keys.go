package wechatpay

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/order/pay"
)

// signer is the merchant's key. It has a certificate if the configuration gives one.
type signer struct {
	key         *rsa.PrivateKey
	certificate *x509.Certificate
	serial      string
}

func serialOf(c *x509.Certificate) string { return fmt.Sprintf("%X", c.SerialNumber.Bytes()) }

func named(serial string) func(*x509.Certificate) bool {
	return func(c *x509.Certificate) bool { return canonical(serialOf(c)) == canonical(serial) }
}

func (c *Channel) watchKeys() (err error) {
	files := []pay.File{{Field: "private_key", Path: c.config.PrivateKey}}
	if c.config.Cert != "" {
		files = append(files, pay.File{Field: "cert", Path: c.config.Cert})
	}
	c.merchant, err = pay.Watch(c.env, section, func(contents [][]byte) (s signer, err error) {
		s.serial = strings.ToUpper(c.config.Serial)
		if s.key, s.certificate, err = pay.ParsePair(files, contents); s.certificate != nil {
			s.serial = serialOf(s.certificate)
		}
		return s, err
	}, files...)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(c.config.PublicKeys)) {
		file := pay.File{Field: input.Field("public_keys", id), Path: c.config.PublicKeys[id]}
		watched, err := pay.Watch(c.env, section, func(contents [][]byte) (pay.PublicKey, error) {
			key, err := c.parsePublicKey(id, contents[0])
			if err != nil {
				return key, file.Invalid(err)
			}
			return key, nil
		}, file)
		if err != nil {
			return err
		}
		c.configured = append(c.configured, configuredKey{id, watched})
		if strings.HasPrefix(id, publicKeyID) {
			c.preferred = id
		}
	}
	return nil
}

// configuredKey is an entry of public_keys.
type configuredKey struct {
	id   string
	file *pay.Watched[pay.PublicKey]
}

func (c *Channel) parsePublicKey(id string, content []byte) (pay.PublicKey, error) {
	key, err := pay.ParsePublicKey(content)
	switch {
	case err != nil:
	case key.Equal(c.merchant.Last().key.Public()):
		err = errors.New("is the merchant's own key, as in apiclient_cert.pem: give WeChat Pay's public key (微信支付公钥, pub_key.pem), or leave public_keys out to have platform certificates downloaded")
	case key.Certificate == nil && strings.Trim(id, "0123456789") == "":
		err = fmt.Errorf("needs its whole id, with %s in front", publicKeyID)
	}
	return key, err
}

// findConfigured returns the key in public_keys that has an id or a serial, or nil.
func (c *Channel) findConfigured(ctx context.Context, serial string) *rsa.PublicKey {
	c.merchant.Get(ctx) // first, since a new key of WeChat Pay's is compared with it
	for _, entry := range c.configured {
		if key := entry.file.Get(ctx); canonical(entry.id) == canonical(serial) || key.Certificate != nil && named(serial)(key.Certificate) {
			return key.PublicKey
		}
	}
	return nil
}

// Inspect implements [pay.Keyed].
func (c *Channel) Inspect(ctx context.Context) (all []pay.Expiry) {
	if own := c.merchant.Get(ctx).certificate; own != nil {
		all = append(all, pay.Expiry{What: section + ".cert", At: own.NotAfter,
			Remedy: "Apply for a new one in WeChat Pay's console, and replace it together with private_key."})
	}
	for _, entry := range c.configured {
		if certificate := entry.file.Get(ctx).Certificate; certificate != nil {
			all = append(all, pay.Expiry{What: section + ".public_keys." + entry.id, At: certificate.NotAfter,
				Remedy: "Replace it in WeChat Pay's console, and remove the entry: Pawl downloads platform certificates."})
		}
	}
	if latest := c.downloaded.Latest(ctx); latest != nil {
		all = append(all, pay.Expiry{What: "WeChat Pay's platform certificate " + serialOf(latest), At: latest.NotAfter,
			Remedy: "Start its replacement in WeChat Pay's console, or move to a public key. Pawl downloads the new one."})
	}
	return all
}

// Refresh implements [pay.Keyed].
func (c *Channel) Refresh(ctx context.Context) error { return c.downloaded.Refresh(ctx) }

// fetch is a [pay.Fetch]. Only WeChat Pay can encrypt with the APIv3 key, which
// is what vouches for the certificates; one of them may then verify the answer.
func (c *Channel) fetch(ctx context.Context, _ string, known []*x509.Certificate) (fresh []*x509.Certificate, err error) {
	const call = "wechatpay certificates"
	answer, err := c.exchange(ctx, call, http.MethodGet, "/v3/certificates", nil)
	if hasCode(err, "RESOURCE_NOT_EXISTS") {
		if c.preferred == "" {
			return nil, pay.Fail(call, pay.ErrRefused, "this merchant has no platform certificate: add WeChat Pay's public key to public_keys")
		}
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var list struct {
		Data []struct {
			Serial      string   `json:"serial_no"`
			Certificate resource `json:"encrypt_certificate"`
		} `json:"data"`
	}
	if err := decode(call, answer.Body, &list); err != nil {
		return nil, err
	}
	for _, entry := range list.Data {
		file, err := entry.Certificate.open(c.config.APIv3Key)
		if err != nil {
			return nil, pay.Fail(call, pay.ErrRefused, "%v", err)
		}
		key, err := pay.ParseCertificate(file)
		if err != nil || !named(entry.Serial)(key.Certificate) {
			return nil, pay.Fail(call, pay.ErrRefused, "an entry is not an RSA certificate with the serial that it claims")
		}
		fresh = append(fresh, key.Certificate)
	}
	if len(fresh) == 0 {
		return nil, pay.Fail(call, pay.ErrUnknown, "the answer lists no certificate")
	}
	err = c.verify(ctx, answer.Header, answer.Body, func(serial string) (*x509.Certificate, error) {
		all := slices.Concat(fresh, known)
		if i := slices.IndexFunc(all, named(serial)); i >= 0 {
			return all[i], nil
		}
		return nil, pay.ErrNoCertificate
	})
	if err != nil {
		return nil, unverified(call, err)
	}
	return fresh, nil
}
