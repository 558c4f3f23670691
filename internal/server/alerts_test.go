package server

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"testing"
)

func TestLinksLeadWhereOthersCanFollow(t *testing.T) {
	machine, _ := os.Hostname()
	secure := &tls.Config{Certificates: []tls.Certificate{{Leaf: &x509.Certificate{DNSNames: []string{"*.example.com", "pawl.example.com"}}}}}
	for got, want := range map[string]string{
		addressForOthers("127.0.0.1:7295", nil):         "http://127.0.0.1:7295",
		addressForOthers("[::]:80", nil):                "http://" + machine + ":80",
		addressForOthers("10.0.0.5:443", secure):        "https://pawl.example.com:443",
		addressForOthers("ops.example.com:443", secure): "https://ops.example.com:443",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
