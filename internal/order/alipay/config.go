// Package alipay is the payment channel for Alipay's gateway, protocol 1.0.
package alipay

import (
	"slices"

	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/order/pay"
)

const (
	section        = "orders.alipay"
	defaultGateway = "https://openapi.alipay.com/gateway.do"

	byQR, byPage, byFaceToFace = "qr", "page", "face_to_face"
)

// Config is orders.alipay. Each key is a path, or the key itself.
type Config struct {
	AppID    string `json:"app_id"`
	SellerID string `json:"seller_id"`
	// PrivateKey is the app's. AlipayKey is Alipay's public key, or its certificate.
	PrivateKey string `json:"private_key"`
	AlipayKey  string `json:"alipay_key"`
	// AppCert and RootCert choose certificate mode.
	AppCert  string `json:"app_cert"`
	RootCert string `json:"root_cert"`
	Gateway  string `json:"gateway"`
	// Checkout is the product that the merchant has signed up for: qr, the default, face_to_face or page.
	Checkout string `json:"checkout"`
}

// Resolve reads the paths as relative to dir.
func (c *Config) Resolve(dir string) {
	for _, path := range []*string{&c.PrivateKey, &c.AlipayKey, &c.AppCert, &c.RootCert} {
		*path = pay.Resolve(dir, *path)
	}
}

// Check names the first field that is wrong. It reads no file; [New] does.
func (c *Config) Check() error {
	switch {
	case !pay.IsWord(c.AppID):
		return input.Invalid("app_id", "is required, with no spaces: the APPID in Alipay's console")
	case !pay.IsWord(c.SellerID):
		return input.Invalid("seller_id", "is required, with no spaces: the merchant's PID, which begins with 2088")
	case c.PrivateKey == "":
		return input.Invalid("private_key", "is required: the app's private key (应用私钥)")
	case c.AlipayKey == "":
		return input.Invalid("alipay_key", "is required: Alipay's public key (支付宝公钥), or alipayCertPublicKey_RSA2.crt")
	case c.AppCert != "" && c.RootCert == "":
		return input.Invalid("app_cert", "needs root_cert too: alipayRootCert.crt")
	case c.AppCert == "" && c.RootCert != "":
		return input.Invalid("root_cert", "needs app_cert too: appCertPublicKey.crt")
	case !slices.Contains([]string{"", byQR, byFaceToFace, byPage}, c.Checkout):
		return input.Invalid("checkout", "must be qr, face_to_face or page")
	}
	return pay.CheckAddress("gateway", c.Gateway)
}
