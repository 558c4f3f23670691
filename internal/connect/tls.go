package connect

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// TLS names the PEM files for a connection to a broker. All are optional.
type TLS struct {
	// CA replaces the system's authorities.
	CA string `json:"ca"`
	// Cert and Key are the client's.
	Cert string `json:"cert"`
	Key  string `json:"key"`
	// ServerName is the name in the broker's certificate, if that is not its host.
	ServerName string `json:"server_name"`
}

// Load reads the files. Call it for each connection, so that renewed ones are used.
func (t *TLS) Load() (*tls.Config, error) {
	config := &tls.Config{ServerName: t.ServerName}
	if t.CA != "" {
		text, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, fmt.Errorf("read the TLS authority: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("read the TLS authority: %s has no certificate in PEM", t.CA)
		}
	}
	if t.Cert != "" {
		certificate, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fmt.Errorf("read the TLS certificate and key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
