// Package config reads pawl.yaml, and keeps the data folder.
//
// A feature adds a section as a field of [Config], with its type and its check
// in a file of its own. A check names what is wrong by its path, as in
// "queues.mail.lease", and [Load] finds the line.
package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/input"
)

const (
	defaultFile   = "pawl.yaml"
	defaultListen = "127.0.0.1:7295"
	defaultGrace  = pawl.Duration(10 * time.Second)
)

// Config is the file, with the overrides and defaults applied and its paths resolved.
type Config struct {
	Database Database `json:"database"`
	Redis    Redis    `json:"redis"`
	Locks    Locks    `json:"locks"`
	Migrate  bool     `json:"migrate"`
	Listen   string   `json:"listen"`
	TLS      *TLS     `json:"tls"`
	Public   Public   `json:"public"`
	// Grace is how long running deliveries may take to finish at shutdown.
	Grace     pawl.Duration       `json:"grace"`
	Timezone  string              `json:"timezone"`
	Brokers   map[string]Broker   `json:"brokers"`
	Queues    map[string]Queue    `json:"queues"`
	Schedules map[string]Schedule `json:"schedules"`
	Sources   map[string]Source   `json:"sources"`
	States    map[string]Machine  `json:"states"`
	Events    Events              `json:"events"`
	WeChat    article.Config      `json:"wechat"`
	Orders    Orders              `json:"orders"`
	Alerts    alert.Destinations  `json:"alerts"`
	Alerting  alert.Rules         `json:"alerting"`

	// File is the path that was read, or empty if there was none.
	File string  `json:"-"`
	Data DataDir `json:"-"`

	doc *document
}

// Locate adds the file and the line to an error that names a field of the file.
func (c *Config) Locate(err error) error {
	if c.doc == nil {
		return err
	}
	return c.doc.locate(err)
}

// TLS names the PEM files with which both ports serve HTTPS.
type TLS struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

// Load reads the files.
func (t *TLS) Load() (tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(t.Cert, t.Key)
	if err != nil {
		return certificate, fmt.Errorf("read the TLS certificate and key: %w", err)
	}
	return certificate, nil
}

// Public is the optional second port, for the open internet.
type Public struct {
	Listen string `json:"listen"`
	// URL is the address by which the world reaches the port.
	URL string `json:"url"`
	// Workers lets holders of keys claim and settle jobs there.
	Workers bool `json:"workers"`
	// Proxies are those whose X-Forwarded-For says where a buyer is, on either port.
	Proxies []Network `json:"proxies"`
}

// Overrides come from flags and the environment, and win over the file. An
// empty one is not set.
type Overrides struct {
	File, Listen, Database, Data string
}

// DataDir returns the data folder, which the file cannot move.
func (o Overrides) DataDir() DataDir { return DataDir(cmp.Or(o.Data, "pawl-data")) }

// Load reads and checks the configuration. It creates nothing, and no error of
// its quotes a secret.
func Load(overrides Overrides) (*Config, error) {
	c := &Config{Migrate: true, Grace: defaultGrace, Data: overrides.DataDir()}
	path := cmp.Or(overrides.File, defaultFile)
	switch text, err := os.ReadFile(path); {
	case err == nil:
		if err := c.read(path, text); err != nil {
			return nil, err
		}
	case overrides.File != "" || !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	c.Listen = cmp.Or(overrides.Listen, c.Listen, defaultListen)
	c.Database = cmp.Or(Database(overrides.Database), c.Database, c.Data.database())
	return c, cmp.Or(checkAddress("listen", c.Listen), c.Database.check())
}

func (c *Config) read(path string, text []byte) error {
	doc := &document{path: path}
	c.File, c.doc = path, doc
	if err := doc.decode(text, c); err != nil {
		return err
	}
	if err := cmp.Or(c.Database.check(), c.checkRedis(), c.checkPorts(), c.checkBrokers(), c.checkQueues(), c.checkSources(), c.checkSchedules(), c.checkStates(), c.checkEvents(), c.checkWeChat(), c.checkAlerts(), c.checkOrders(doc)); err != nil {
		return doc.locate(err)
	}
	if file, ok := c.Database.File(); ok {
		c.Database = sqliteAt(c.resolve(file))
	}
	if c.TLS != nil {
		c.TLS.Cert, c.TLS.Key = c.resolve(c.TLS.Cert), c.resolve(c.TLS.Key)
	}
	return nil
}

// resolve reads a path as relative to the file.
func (c *Config) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.File), path)
}

func (c *Config) checkPorts() error {
	switch {
	case c.TLS != nil && (c.TLS.Cert == "" || c.TLS.Key == ""):
		return input.Invalid("tls", "needs both cert and key")
	case c.Public.Workers && c.Public.Listen == "":
		return input.Invalid("public.workers", "needs public.listen")
	case c.Public.URL != "" && !isWebAddress(c.Public.URL):
		return input.Invalid("public.url", "must be an http:// or https:// address with a host")
	case c.Grace < 0 || time.Duration(c.Grace) > time.Hour:
		return input.Invalid("grace", "must be from 0s to 1h")
	}
	return cmp.Or(checkAddress("listen", c.Listen), checkAddress("public.listen", c.Public.Listen))
}

func isWebAddress(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func checkAddress(field, address string) error {
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && address != "" {
		return input.Invalid(field, "must be a host and a port, such as 127.0.0.1:7295 or :8080")
	}
	return nil
}
