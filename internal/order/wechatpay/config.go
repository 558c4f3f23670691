// Package wechatpay is the payment channel for WeChat Pay's Native payments, API v3.
package wechatpay

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/order/pay"
)

const (
	section     = "orders.wechatpay"
	defaultURL  = "https://api.mch.weixin.qq.com"
	publicKeyID = "PUB_KEY_ID_"
)

// Config is orders.wechatpay. Each key is a path, or the key itself.
type Config struct {
	MchID string `json:"mch_id"`
	AppID string `json:"app_id"`
	// Serial is that of the merchant's certificate. Cert gives the certificate
	// in its place, so that it can change while Pawl runs.
	Serial     string `json:"serial"`
	Cert       string `json:"cert"`
	PrivateKey string `json:"private_key"`
	APIv3Key   string `json:"api_v3_key"`
	// PublicKeys has WeChat Pay's public keys by id, and any platform certificates by serial.
	PublicKeys map[string]string `json:"public_keys"`
	URL        string            `json:"url"`
}

// Resolve reads the paths as relative to dir.
func (c *Config) Resolve(dir string) {
	c.PrivateKey, c.Cert = pay.Resolve(dir, c.PrivateKey), pay.Resolve(dir, c.Cert)
	for id, path := range c.PublicKeys {
		c.PublicKeys[id] = pay.Resolve(dir, path)
	}
}

var hexadecimal = regexp.MustCompile(`^[0-9A-Fa-f]{1,64}$`)

// Check names the first field that is wrong. It reads no file; [New] does.
func (c *Config) Check() error {
	switch {
	case !pay.IsWord(c.MchID):
		return input.Invalid("mch_id", "is required, with no spaces: the merchant number (商户号)")
	case !pay.IsWord(c.AppID):
		return input.Invalid("app_id", "is required, with no spaces: an AppID that is bound to the merchant")
	case c.PrivateKey == "":
		return input.Invalid("private_key", "is required: apiclient_key.pem")
	case c.Serial != "" && c.Cert != "":
		return input.Invalid("serial", "is read from cert: give only one of them")
	case c.Cert == "" && !hexadecimal.MatchString(c.Serial):
		return input.Invalid("serial", "must be the serial of the merchant's own certificate, in hexadecimal; or set cert to apiclient_cert.pem")
	case len(c.APIv3Key) != 32:
		return input.Invalid("api_v3_key", "must be the 32 characters of the APIv3 key (APIv3密钥), and has %d bytes", len(c.APIv3Key))
	}
	for _, id := range slices.Sorted(maps.Keys(c.PublicKeys)) {
		field := input.Field("public_keys", id)
		switch {
		case !hexadecimal.MatchString(id) && (!strings.HasPrefix(id, publicKeyID) || !pay.IsWord(id)):
			return input.Invalid(field, "must be named by its id, which begins with %s, or by a platform certificate's serial", publicKeyID)
		case c.Serial != "" && canonical(id) == canonical(c.Serial):
			return input.Invalid(field, "has the same name as serial: serial is that of the merchant's own certificate, and public_keys holds WeChat Pay's keys")
		case c.PublicKeys[id] == "":
			return input.Invalid(field, "needs the key's file: pub_key.pem")
		}
	}
	return pay.CheckAddress("url", c.URL)
}

// canonical makes equal the ways of writing one serial.
func canonical(serial string) string { return strings.TrimLeft(strings.ToUpper(serial), "0") }
