package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl/internal/input"
)

// DataDir is the folder for what a server makes itself. It and its files are
// for their owner alone.
type DataDir string

// AdminKeyFile is the name of the admin key in a [DataDir].
const AdminKeyFile = "admin.key"

const addressFile = "address.json"

// Path returns the path of a file in the folder.
func (d DataDir) Path(name string) string { return filepath.Join(string(d), name) }

func (d DataDir) database() Database { return sqliteAt(d.Path("pawl.db")) }

// Holds reports whether the database is a file in the folder.
func (d DataDir) Holds(database Database) bool {
	file, ok := database.File()
	return ok && filepath.Dir(file) == filepath.Clean(string(d))
}

// Create makes the folder if it is missing.
func (d DataDir) Create() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	return nil
}

// Secret returns a saved secret, or an error that matches [fs.ErrNotExist].
func (d DataDir) Secret(name string) (string, error) {
	text, err := os.ReadFile(d.Path(name))
	secret := strings.TrimSpace(string(input.TrimBOM(text)))
	if err == nil && secret == "" {
		err = fmt.Errorf("%s is empty", d.Path(name))
	}
	return secret, err
}

// EnsureSecret returns a saved secret, after saving fresh if there is none.
// Servers that start at once agree on one.
func (d DataDir) EnsureSecret(name, fresh string) (string, error) {
	if secret, err := d.Secret(name); !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	err := d.write(name, []byte(fresh+"\n"), func(from, to string) error {
		if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
			return nil
		}
		return os.Rename(from, to) // the file system has no links
	})
	if err != nil {
		return "", err
	}
	return d.Secret(name)
}

// write makes a file appear whole or not at all.
func (d DataDir) write(name string, content []byte, publish func(from, to string) error) error {
	if err := d.Create(); err != nil {
		return err
	}
	file, err := os.CreateTemp(string(d), "."+name)
	if err == nil {
		defer os.Remove(file.Name())
		_, err = file.Write(content)
		if err = cmp.Or(err, file.Sync(), file.Close()); err == nil {
			err = publish(file.Name(), d.Path(name))
		}
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", d.Path(name), err)
	}
	return nil
}

// Address is how a command on the same machine reaches a server.
type Address struct {
	URL string `json:"url"`
	// Certificate is the one that the server presents, in DER, if it has TLS.
	Certificate []byte `json:"certificate,omitempty"`
}

// OnEveryInterface reports whether an address to listen at names no one host.
func OnEveryInterface(listen string) bool {
	host, _, _ := net.SplitHostPort(listen)
	return host == "" || net.ParseIP(host).IsUnspecified()
}

// LocalAddress returns the address of a server that listens at listen.
func LocalAddress(listen string, certificate []byte) Address {
	host, port, _ := net.SplitHostPort(listen)
	if OnEveryInterface(listen) {
		host = "127.0.0.1"
	}
	scheme := "http://"
	if certificate != nil {
		scheme = "https://"
	}
	return Address{scheme + net.JoinHostPort(host, port), certificate}
}

// Address returns that of the server that last started on the folder, unless it has stopped.
func (d DataDir) Address() (address Address, ok bool) {
	text, err := os.ReadFile(d.Path(addressFile))
	ok = err == nil && json.Unmarshal(text, &address) == nil
	return address, ok
}

// Announce saves a server's address, and returns the function that withdraws it.
func (d DataDir) Announce(address Address) (withdraw func(), err error) {
	text, _ := json.Marshal(address)
	return func() {
		if saved, _ := d.Address(); saved.URL == address.URL {
			_ = os.Remove(d.Path(addressFile))
		}
	}, d.write(addressFile, append(text, '\n'), os.Rename)
}
