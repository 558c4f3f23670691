package pay

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The errors here follow a field's name, and never quote what they read.

const minBits = 2048

var (
	armoured = regexp.MustCompile(`(?s)-+\s*BEGIN[^-]*-+(.*?)-+\s*END[^-]*-+`)
	// litter is what pasting adds: spaces of any kind, quotes, and line ends still escaped.
	litter = regexp.MustCompile(`\\[nr]|[\s\p{Z}\p{Cf}"'\\]`)
)

// blocks returns the DER values that a file may hold: in PEM with any label,
// as bare base64, or as they are.
func blocks(file []byte) (all [][]byte) {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	pieces := armoured.FindAllSubmatch(decoded, -1)
	if pieces == nil {
		pieces = [][][]byte{{nil, decoded}}
	}
	for _, piece := range pieces {
		text := strings.TrimRight(litter.ReplaceAllString(string(piece[1]), ""), "=")
		der, _ := base64.RawStdEncoding.DecodeString(text) // damage shows when it is parsed
		all = append(all, der)
	}
	return append(all, file)
}

func privateKeyIn(file []byte) crypto.PrivateKey {
	for _, der := range blocks(file) {
		if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
			return key
		}
		if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
			return key
		}
	}
	return nil
}

// publicKeyIn reads only the first block, or the authority of a damaged certificate would take its place.
func publicKeyIn(file []byte) (crypto.PublicKey, *x509.Certificate) {
	for _, der := range [][]byte{blocks(file)[0], file} {
		if key, err := x509.ParsePKIXPublicKey(der); err == nil {
			return key, nil
		}
		if key, err := x509.ParsePKCS1PublicKey(der); err == nil {
			return key, nil
		}
		if certificate, err := x509.ParseCertificate(der); err == nil {
			return certificate.PublicKey, certificate
		}
	}
	return nil, nil
}

// ParsePrivateKey reads an RSA key in PKCS #1 or PKCS #8.
func ParsePrivateKey(file []byte) (*rsa.PrivateKey, error) {
	switch key := privateKeyIn(file).(type) {
	case *rsa.PrivateKey:
		return key, checkSize(&key.PublicKey)
	case nil:
	default:
		return nil, errors.New("must be an RSA key")
	}
	if public, _ := publicKeyIn(file); public != nil {
		return nil, errors.New("holds a public key or a certificate: give the private key that was made with it")
	}
	if strings.Contains(string(file), "ENCRYPTED") {
		return nil, errors.New("is protected by a passphrase: remove that with openssl pkey")
	}
	return nil, errors.New("holds no whole private key: expected RSA in PKCS #1 or PKCS #8, as PEM or bare base64")
}

// PublicKey is a key that verifies, with its certificate if it came in one.
type PublicKey struct {
	*rsa.PublicKey
	Certificate *x509.Certificate
}

// ParsePublicKey reads an RSA public key, or the first certificate of a chain.
func ParsePublicKey(file []byte) (PublicKey, error) {
	public, certificate := publicKeyIn(file)
	switch key := public.(type) {
	case *rsa.PublicKey:
		return PublicKey{key, certificate}, checkSize(key)
	case nil:
	default:
		return PublicKey{}, errors.New("must be an RSA key")
	}
	if privateKeyIn(file) != nil {
		return PublicKey{}, errors.New("holds a private key: give the public key or the certificate from the provider's console")
	}
	return PublicKey{}, errors.New("holds no whole public key or certificate: expected RSA, as PEM or bare base64")
}

// ParseCertificate is [ParsePublicKey] for a file that must hold a certificate.
func ParseCertificate(file []byte) (PublicKey, error) {
	key, err := ParsePublicKey(file)
	if err == nil && key.Certificate == nil {
		err = errors.New("holds a bare public key, where a certificate is needed")
	}
	return key, err
}

// ParseBundle returns the certificates in a file, less any that Go cannot read, such as SM2 ones.
func ParseBundle(file []byte) (all []*x509.Certificate) {
	for _, der := range blocks(file) {
		if certificate, err := x509.ParseCertificate(der); err == nil {
			all = append(all, certificate)
		}
	}
	return all
}

// checkWhole refuses PEM whose last block is cut short, as while it is being written.
func checkWhole(file []byte) error {
	if text := string(file); strings.Count(text, "-BEGIN ") != strings.Count(text, "-END ") {
		return errors.New("is cut short: a BEGIN line has no END line")
	}
	return nil
}

func checkSize(key *rsa.PublicKey) error {
	if bits := key.N.BitLen(); bits < minBits {
		return fmt.Errorf("has %d bits, and must have at least %d", bits, minBits)
	}
	return nil
}

// Sign returns the signature that both providers use: RSA PKCS #1 v1.5 over SHA-256, in base64.
func Sign(key *rsa.PrivateKey, message []byte) (string, error) {
	digest := sha256.Sum256(message)
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
	return base64.StdEncoding.EncodeToString(signature), err
}

// Signed reports whether signature is key's, as [Sign] makes it.
func Signed(key crypto.PublicKey, message []byte, signature string) bool {
	public, isRSA := key.(*rsa.PublicKey)
	raw, err := base64.StdEncoding.DecodeString(signature)
	digest := sha256.Sum256(message)
	return isRSA && err == nil && rsa.VerifyPKCS1v15(public, crypto.SHA256, digest[:], raw) == nil
}

// ParsePair reads the merchant's private key from the first file, and its
// certificate from the second if there is one.
func ParsePair(files []File, contents [][]byte) (*rsa.PrivateKey, *x509.Certificate, error) {
	key, err := ParsePrivateKey(contents[0])
	if err != nil {
		return nil, nil, files[0].Invalid(err)
	} else if len(files) == 1 {
		return key, nil, nil
	}
	public, err := ParseCertificate(contents[1])
	if err != nil {
		return nil, nil, files[1].Invalid(err)
	} else if !public.Equal(key.Public()) {
		return nil, nil, unpaired{files[1].Invalid(fmt.Errorf("is not the certificate of %s: give the one that was issued for that key", files[0].Field))}
	}
	return key, public.Certificate, nil
}
