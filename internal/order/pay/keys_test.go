package pay_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"math/big"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/testpay"
)

func pastings(label string, der []byte) map[string]string {
	armoured, bare := testpay.PEM(label, der), base64.StdEncoding.EncodeToString(der)
	return map[string]string{
		"PEM":             armoured,
		"bare":            bare,
		"unpadded":        strings.TrimRight(bare, "="),
		"DER":             string(der),
		"Windows":         "\uFEFF" + strings.ReplaceAll(armoured, "\n", "\r\n"),
		"UTF-16":          testpay.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(armoured)),
		"one line":        strings.ReplaceAll(armoured, "\n", ""),
		"folded":          strings.ReplaceAll(armoured, "\n", " "),
		"indented":        strings.ReplaceAll(armoured, "\n", "\n\t  "),
		"from JSON":       `"` + strings.NewReplacer("\n", `\n`, "/", `\/`).Replace(armoured) + `"`,
		"from a web page": "\u00a0" + bare[:70] + "\u200b\u3000" + bare[70:] + "\n",
		"mislabelled":     testpay.PEM("RSA KEY", der),
		"with a preamble": "Bag Attributes\n  localKeyID: 01\n" + armoured,
	}
}

func TestKeysAreReadInEveryPastedForm(t *testing.T) {
	key := testpay.Key("a")
	for _, der := range [][]byte{x509.MarshalPKCS1PrivateKey(key), testpay.Must(x509.MarshalPKCS8PrivateKey(key))} {
		for form, text := range pastings("PRIVATE KEY", der) {
			if got, err := pay.ParsePrivateKey([]byte(text)); err != nil || !got.Equal(key) {
				t.Errorf("private, %s: %v", form, err)
			}
		}
	}
	for _, der := range [][]byte{x509.MarshalPKCS1PublicKey(&key.PublicKey), testpay.Must(x509.MarshalPKIXPublicKey(key.Public())), testpay.Certificate{}.Issue("a", "a").Raw} {
		for form, text := range pastings("PUBLIC KEY", der) {
			if got, err := pay.ParsePublicKey([]byte(text)); err != nil || !got.Equal(key.Public()) {
				t.Errorf("public, %s: %v", form, err)
			}
		}
	}
}

func TestWrongKeysAreExplainedAndNotQuoted(t *testing.T) {
	private := func(file []byte) error { _, err := pay.ParsePrivateKey(file); return err }
	public := func(file []byte) error { _, err := pay.ParsePublicKey(file); return err }
	_, edwards, _ := ed25519.GenerateKey(rand.Reader)
	for _, test := range []struct {
		parse      func([]byte) error
		file, want string
	}{
		{private, "", "no whole private key"},
		{private, testpay.Private("a")[:900], "no whole private key"},
		{private, testpay.Public("a"), "holds a public key"},
		{private, testpay.PEM("ENCRYPTED PRIVATE KEY", []byte("sealed")), "passphrase"},
		{private, testpay.PEM("PRIVATE KEY", testpay.Must(x509.MarshalPKCS8PrivateKey(edwards))), "must be an RSA key"},
		{private, testpay.PEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(testpay.Must(rsa.GenerateKey(rand.Reader, 1024)))), "at least 2048"},
		{public, testpay.Private("a"), "holds a private key"},
		// The authority's key must not stand in for a damaged first certificate.
		{public, testpay.PEM("CERTIFICATE", []byte("damaged")) + testpay.Certificate{}.Issue("authority", "a").PEM(), "no whole public key"},
		{public, "-----BEGIN CERTIFICATE-----\n???\n-----END CERTIFICATE-----\n" + testpay.Certificate{}.Issue("authority", "a").PEM(), "no whole public key"},
	} {
		if err := test.parse([]byte(test.file)); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "MII") {
			t.Errorf("want %q, got %v", test.want, err)
		}
	}
}

func FuzzKeys(f *testing.F) {
	for _, text := range pastings("PUBLIC KEY", testpay.Certificate{}.Issue("a", "a").Raw) {
		f.Add([]byte(text))
	}
	f.Add([]byte(testpay.Private("a")))
	f.Fuzz(func(t *testing.T, file []byte) {
		if key, err := pay.ParsePrivateKey(file); err == nil && key.N.BitLen() < 2048 {
			t.Error("a weak private key was accepted")
		}
		if key, err := pay.ParsePublicKey(file); err == nil && (key.N.BitLen() < 2048 || pay.Signed(key.PublicKey, file, "")) {
			t.Error("a weak public key was accepted")
		}
	})
}

func TestAmountsAreExact(t *testing.T) {
	for text, want := range map[string]int64{"20": 2000, "0.10": 10, "0.1": 10, "0.29": 29, "19.990": 1999, "0.00": 0, "100000000.00": pay.MaxAmount} {
		if got, err := pay.ParseYuan(text); got != want || err != nil {
			t.Errorf("%s: %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", ".5", "1.", "0.001", "-1", "+1", "1e2", "1,00", " 1", "1\n", "１", "NaN", "92233720368547758.08"} {
		if got, err := pay.ParseYuan(text); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("0.10")
	f.Add("话费\n充值 🎁\xff" + strings.Repeat("充", 20))
	f.Fuzz(func(t *testing.T, text string) {
		if fen, err := pay.ParseYuan(text); err == nil {
			if exact, _ := new(big.Rat).SetString(text); exact.Cmp(big.NewRat(fen, 100)) != 0 || testpay.Must(pay.ParseYuan(pay.FormatYuan(fen))) != fen {
				t.Errorf("%q was read as %d", text, fen)
			}
		}
		if line := pay.Clean(text, 20); len(line) > 20 || !utf8.ValidString(line) || strings.ContainsAny(line, "\r\n\x00🎁") {
			t.Errorf("%q was cleaned to %q", text, line)
		}
	})
}
