package visitor

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"testing"
)

func TestVisitor(t *testing.T) {
	proxies := []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32"), netip.MustParsePrefix("10.0.0.0/8")}
	for _, c := range []struct {
		peer      string
		forwarded []string
		want      string
		warns     bool
	}{
		{peer: "192.0.2.1:5", want: "192.0.2.1"},
		{peer: "[::ffff:192.0.2.1]:5", want: "192.0.2.1"},
		{peer: "[2001:db8:1:2:3:4:5:6%eth0]:5", want: "2001:db8:1:2::"},
		{peer: "192.0.2.1:5", forwarded: []string{"198.51.100.1"}, want: "192.0.2.1"},
		{peer: "172.17.0.1:5", forwarded: []string{"198.51.100.1"}, want: "172.17.0.1", warns: true},
		{peer: "127.0.0.1:5", want: "127.0.0.1"},
		{peer: "127.0.0.1:5", forwarded: []string{"203.0.113.9, 198.51.100.1"}, want: "198.51.100.1"},
		{peer: "127.0.0.1:5", forwarded: []string{"203.0.113.9", "198.51.100.1:80,10.1.1.1"}, want: "198.51.100.1"},
		{peer: "[::ffff:10.0.0.1]:5", forwarded: []string{"[2001:db8::7]:80"}, want: "2001:db8::"},
		{peer: "127.0.0.1:5", forwarded: []string{"203.0.113.9, unknown"}, want: "127.0.0.1"},
	} {
		var log bytes.Buffer
		finder := NewFinder(proxies, slog.New(slog.NewTextHandler(&log, nil)))
		got := finder.Of(&http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": c.forwarded}})
		if got.String() != c.want || strings.Contains(log.String(), "public.proxies") != c.warns {
			t.Errorf("%+v gave %v, and logged %q", c, got, &log)
		}
	}
}
