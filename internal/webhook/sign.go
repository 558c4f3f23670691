package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"
)

// A key signs messages as Standard Webhooks.
type key []byte

// parseSecret follows the rules given at [New].
func parseSecret(secret string) (key, error) {
	encoded, prefixed := strings.CutPrefix(secret, "whsec_")
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	switch {
	case err != nil && prefixed:
		return nil, errors.New("secret: what follows whsec_ must be base64")
	case err != nil:
		return key(secret), nil
	case len(decoded) == 0:
		return nil, errors.New("secret: must not be empty")
	}
	return decoded, nil
}

// sign returns the value of the webhook-signature header.
func (k key) sign(id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
