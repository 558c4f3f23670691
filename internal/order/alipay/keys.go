package alipay

import (
	"context"
	"crypto/md5"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/order/pay"
)

// signer is the app's key, with its certificate in certificate mode.
type signer struct {
	key         *rsa.PrivateKey
	certificate *x509.Certificate
}

// verifier is Alipay's key, with any certificates that follow it in its file.
type verifier struct {
	pay.PublicKey
	chain []*x509.Certificate
}

// keys is the material for one call. Public-key mode has no roots.
type keys struct {
	app    signer
	alipay verifier
	roots  []*x509.Certificate
}

func (c *Channel) keys(ctx context.Context) keys {
	// The app's key comes first, since a new key of Alipay's is compared with it.
	k := keys{app: c.app.Get(ctx), alipay: c.alipay.Get(ctx)}
	if c.roots != nil {
		k.roots = c.roots.Get(ctx)
	}
	return k
}

func (c *Channel) watchKeys() (err error) {
	files := []pay.File{{Field: "private_key", Path: c.config.PrivateKey}}
	if c.config.AppCert != "" {
		files = append(files, pay.File{Field: "app_cert", Path: c.config.AppCert})
		if c.roots, err = watchRoots(c.env, pay.File{Field: "root_cert", Path: c.config.RootCert}); err != nil {
			return err
		}
	}
	c.app, err = pay.Watch(c.env, section, func(contents [][]byte) (s signer, err error) {
		s.key, s.certificate, err = pay.ParsePair(files, contents)
		return s, err
	}, files...)
	if err != nil {
		return err
	}
	file := pay.File{Field: "alipay_key", Path: c.config.AlipayKey}
	c.alipay, err = pay.Watch(c.env, section, func(contents [][]byte) (verifier, error) {
		v, err := c.parseVerifier(contents[0])
		if err != nil {
			return v, file.Invalid(err)
		}
		return v, nil
	}, file)
	return err
}

func (c *Channel) parseVerifier(content []byte) (verifier, error) {
	key, err := pay.ParsePublicKey(content)
	switch {
	case err != nil:
	case key.Equal(c.app.Last().key.Public()):
		err = errors.New("is the app's own public key (应用公钥): give Alipay's (支付宝公钥), which its console shows once the app's is uploaded")
	case c.roots != nil && key.Certificate == nil:
		err = errors.New("must be a certificate when app_cert is set: give alipayCertPublicKey_RSA2.crt")
	case c.roots != nil && key.Certificate.IsCA && isRoot(key.Certificate):
		err = errors.New("is a root certificate: give alipayCertPublicKey_RSA2.crt")
	}
	return verifier{key, pay.ParseBundle(content)}, err
}

func watchRoots(env pay.Env, file pay.File) (*pay.Watched[[]*x509.Certificate], error) {
	return pay.Watch(env, section, func(contents [][]byte) (roots []*x509.Certificate, err error) {
		for _, root := range pay.ParseBundle(contents[0]) {
			if strings.HasSuffix(root.SignatureAlgorithm.String(), "-RSA") {
				roots = append(roots, root)
			}
		}
		if roots == nil || !isRoot(roots[0]) {
			return nil, file.Invalid(errors.New("holds no RSA root certificate: give alipayRootCert.crt"))
		}
		return roots, nil
	}, file)
}

func isRoot(c *x509.Certificate) bool { return c.Issuer.String() == c.Subject.String() }

// serials returns Alipay's names for certificates, joined by underscores.
func serials(certificates ...*x509.Certificate) string {
	names := make([]string, len(certificates))
	for i, c := range certificates {
		// c.Issuer would put the attributes in an order of Go's own.
		var issuer pkix.RDNSequence
		_, _ = asn1.Unmarshal(c.RawIssuer, &issuer) // it has been parsed once already
		names[i] = fmt.Sprintf("%x", md5.Sum([]byte(issuer.String()+c.SerialNumber.String())))
	}
	return strings.Join(names, "_")
}
