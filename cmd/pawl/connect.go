package main

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/config"
)

// serverFlags are those of the commands that call a server.
type serverFlags struct {
	URL string `env:"PAWL_URL" group:"Server" placeholder:"URL" help:"The server. The default is the one that runs on the data folder."`
	Key string `env:"PAWL_KEY" group:"Server" placeholder:"KEY" help:"An API key. The default is PAWL_ADMIN_KEY, or the admin key in the data folder."`
	CA  string `env:"PAWL_CA" group:"Server" name:"ca" placeholder:"FILE" help:"The PEM certificates to trust, in place of the system's."`
}

func (f *serverFlags) connect(g *globals) (*client.Client, error) {
	options, err := f.locate(g)
	if err != nil {
		return nil, err
	}
	if f.CA != "" {
		pem, err := os.ReadFile(f.CA)
		if options.Roots = x509.NewCertPool(); err != nil || !options.Roots.AppendCertsFromPEM(pem) {
			return nil, cmp.Or(err, fmt.Errorf("%s holds no PEM certificate", f.CA))
		}
		options.Certificate = nil
	}
	if options.Key = cmp.Or(strings.TrimSpace(f.Key), givenAdminKey()); options.Key == "" {
		if options.Key, err = f.savedKey(g.overrides().DataDir()); err != nil {
			return nil, err
		}
	}
	return client.New(options)
}

func (f *serverFlags) savedKey(data config.DataDir) (string, error) {
	key, err := data.Secret(config.AdminKeyFile)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if _, running := data.Address(); running || f.URL != "" {
		return "", errors.New("the server needs an API key: set PAWL_KEY or PAWL_ADMIN_KEY, or give --key")
	}
	return "", fmt.Errorf("no Pawl server is running on the folder %s: start one with `pawl serve`, or give --data, or --url and --key", data)
}

// locate reads the configuration last, since that may need variables that only the server has.
func (f *serverFlags) locate(g *globals) (client.Options, error) {
	data := g.overrides().DataDir()
	address, running := data.Address()
	switch {
	case f.URL != "" && strings.TrimSuffix(f.URL, "/") == address.URL:
		return client.Options{URL: f.URL, Certificate: address.Certificate}, nil
	case f.URL != "":
		return client.Options{URL: f.URL}, nil
	case !running:
		var err error
		if address, err = configuredAddress(g); err != nil {
			return client.Options{}, fmt.Errorf("no server is running on %s, and the configuration does not lead to one: %w", data, err)
		}
	}
	return client.Options{URL: address.URL, Certificate: address.Certificate, Moved: func() (string, bool) {
		address, ok := data.Address()
		return address.URL, ok
	}}, nil
}

func configuredAddress(g *globals) (config.Address, error) {
	cfg, err := g.load()
	if err != nil {
		return config.Address{}, err
	}
	if cfg.TLS == nil {
		return config.LocalAddress(cfg.Listen, nil), nil
	}
	certificate, err := cfg.TLS.Load()
	if err != nil {
		return config.Address{}, err
	}
	return config.LocalAddress(cfg.Listen, certificate.Certificate[0]), nil
}
