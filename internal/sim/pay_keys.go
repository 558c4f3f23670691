package sim

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"math/big"
	"os"
	"path/filepath"
	"sync"
	"time"
)

var rsaKeys sync.Map

// rsaKey returns the key of a role. Making one is slow, so each is made once for a process.
func rsaKey(role string) *rsa.PrivateKey {
	generate, _ := rsaKeys.LoadOrStore(role, sync.OnceValue(func() *rsa.PrivateKey { return surely(rsa.GenerateKey(rand.Reader, 2048)) }))
	return generate.(func() *rsa.PrivateKey)()
}

// surely is for calls that fail only if the simulator itself is wrong.
func surely[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func rsaSign(key *rsa.PrivateKey, message string) string {
	digest := sha256.Sum256([]byte(message))
	return base64.StdEncoding.EncodeToString(surely(rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])))
}

func rsaSigned(key *rsa.PrivateKey, message, signature string) bool {
	digest := sha256.Sum256([]byte(message))
	raw, err := base64.StdEncoding.DecodeString(signature)
	return err == nil && rsa.VerifyPKCS1v15(&key.PublicKey, crypto.SHA256, digest[:], raw) == nil
}

// credential is a key with its certificate.
type credential struct {
	key         *rsa.PrivateKey
	certificate *x509.Certificate
}

const certificateLife = 5 * 365 * 24 * time.Hour

func certificateTemplate(subject pkix.Name, life time.Duration) *x509.Certificate {
	serial := surely(rand.Int(rand.Reader, new(big.Int).Lsh(big.NewInt(1), 158)))
	return &x509.Certificate{
		SerialNumber: serial.SetBit(serial, 158, 1), Subject: subject, KeyUsage: x509.KeyUsageDigitalSignature,
		NotBefore: time.Now().Add(min(life, 0) - time.Hour), NotAfter: time.Now().Add(life), BasicConstraintsValid: true,
	}
}

// newAuthority returns one that parent vouches for, or with no parent a root.
func newAuthority(parent *credential, role string, subject pkix.Name) credential {
	template := certificateTemplate(subject, 4*certificateLife)
	template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
	if parent == nil {
		parent = &credential{rsaKey(role), template}
	}
	return parent.certify(role, template)
}

func (c credential) certify(role string, template *x509.Certificate) credential {
	key := rsaKey(role)
	der := surely(x509.CreateCertificate(rand.Reader, template, c.certificate, &key.PublicKey, c.key))
	return credential{key, surely(x509.ParseCertificate(der))}
}

func armour(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func (c credential) pem() string { return armour("CERTIFICATE", c.certificate.Raw) }

func privatePEM(key *rsa.PrivateKey) string {
	return armour("PRIVATE KEY", surely(x509.MarshalPKCS8PrivateKey(key)))
}

func publicDER(key *rsa.PrivateKey) []byte { return surely(x509.MarshalPKIXPublicKey(&key.PublicKey)) }

// curveRoots returns a root on P-256, and one that names SM2's curve and so cannot be parsed.
func curveRoots(subject pkix.Name) (ecdsaRoot, sm2Root string) {
	key, template := surely(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), certificateTemplate(subject, certificateLife)
	template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
	der := surely(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))
	p256, sm2 := []byte{0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01, 0x07}, []byte{0x2a, 0x81, 0x1c, 0xcf, 0x55, 0x01, 0x82, 0x2d}
	return armour("CERTIFICATE", der), armour("CERTIFICATE", bytes.Replace(der, p256, sm2, 1))
}

// keyFiles writes files to a folder, and keeps the first error.
type keyFiles struct {
	folder string
	err    error
}

// write returns the file's path. A reader sees the old text or the new, and never a part.
func (f *keyFiles) write(name, text string) string {
	path := filepath.Join(f.folder, name)
	if f.err == nil {
		f.err = os.WriteFile(path+".new", []byte(text), 0o600)
	}
	if f.err == nil {
		f.err = os.Rename(path+".new", path)
	}
	return path
}
