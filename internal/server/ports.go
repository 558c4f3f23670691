package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/pawl/pawl/internal/config"
)

const (
	headerTimeout  = 10 * time.Second
	requestTimeout = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
	// closeTimeout is how long requests may take to finish at shutdown.
	closeTimeout = 10 * time.Second
)

// listen opens the ports. public is nil if none is configured.
func (n *node) listen() (main, public net.Listener, err error) {
	if files := n.config.TLS; files != nil {
		certificate, err := files.Load()
		if err != nil {
			return nil, nil, err
		}
		n.tls = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	if main, err = n.open(n.config.Listen); err == nil && n.config.Public.Listen != "" {
		public, err = n.open(n.config.Public.Listen)
	}
	return main, public, err
}

func (n *node) open(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("open the port: %w", err)
	}
	n.undo = append(n.undo, func() { _ = listener.Close() })
	return listener, nil
}

func (n *node) addressOf(listener net.Listener) config.Address {
	var certificate []byte
	if n.tls != nil {
		certificate = n.tls.Certificates[0].Certificate[0]
	}
	return config.LocalAddress(listener.Addr().String(), certificate)
}

// serve answers requests until ctx ends, and then finishes those under way.
func (n *node) serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	// There is no WriteTimeout, which would cut long polls short: the API sets one as it answers.
	server := &http.Server{
		Handler: handler, TLSConfig: n.tls.Clone(),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(n.Log.Handler(), slog.LevelDebug), // strangers' failed handshakes
	}
	failed := make(chan error, 1)
	go func() {
		if n.tls != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	defer server.Close()
	select {
	case err := <-failed:
		return fmt.Errorf("serve %s: %w", listener.Addr(), err)
	case <-ctx.Done():
	}
	closing, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if server.Shutdown(closing) != nil {
		n.Log.Warn("some requests did not finish in time")
	}
	return nil
}
