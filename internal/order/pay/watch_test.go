package pay_test

import (
	"context"
	"crypto/rsa"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/testpay"
)

// secret is a key and its certificate, mounted as Kubernetes does it.
type secret struct {
	t        *testing.T
	dir      string
	clock    *testpay.Clock
	watched  *pay.Watched[*rsa.PrivateKey]
	alerts   []string
	alertErr error
}

func mount(t *testing.T) *secret {
	s := &secret{t: t, dir: t.TempDir(), clock: testpay.NewClock(time.Now())}
	s.swap(testpay.Private("a"), certificateOf("a"))
	var files []pay.File
	for _, name := range []string{"key", "cert"} {
		files = append(files, pay.File{Field: name, Path: filepath.Join(s.dir, name)})
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(s.dir, name)); err != nil {
			t.Skip(err)
		}
	}
	env := pay.Env{Now: s.clock.Now, Alert: func(_ context.Context, trouble pay.Trouble) error {
		s.alerts = append(s.alerts, trouble.Text)
		return s.alertErr
	}}
	s.watched = testpay.Must(pay.Watch(env, "orders.test", func(contents [][]byte) (*rsa.PrivateKey, error) {
		key, _, err := pay.ParsePair(files, contents)
		return key, err
	}, files...))
	return s
}

func certificateOf(key string) string { return testpay.Certificate{}.Issue(key, key).PEM() }

func (s *secret) swap(key, certificate string) {
	version, link := s.t.TempDir(), filepath.Join(s.dir, "..data")
	err := errors.Join(
		os.Chtimes(testpay.Write(s.t, version, "key", key), time.Unix(1, 0), time.Unix(1, 0)),
		os.Chtimes(testpay.Write(s.t, version, "cert", certificate), time.Unix(1, 0), time.Unix(1, 0)),
		os.Symlink(version, link+"_tmp"), os.Rename(link+"_tmp", link))
	if err != nil {
		s.t.Skip(err)
	}
}

func (s *secret) expect(after time.Duration, key string, alerts int) {
	s.t.Helper()
	s.clock.Advance(after)
	if right := s.watched.Get(s.t.Context()).Equal(testpay.Key(key)); !right || len(s.alerts) != alerts {
		s.t.Fatalf("want key %s (%t) and %d alerts, got %q", key, right, alerts, s.alerts)
	}
}

func TestASwappedSecretIsPickedUpAtABoundedRate(t *testing.T) {
	s := mount(t)
	s.swap(testpay.Private("b"), certificateOf("b"))
	s.expect(time.Millisecond, "a", 0)
	s.expect(time.Second, "b", 0)
}

func TestAKeyAndItsCertificateMayChangeApart(t *testing.T) {
	s := mount(t)
	s.swap(testpay.Private("b"), certificateOf("a"))
	s.expect(time.Second, "a", 0)
	s.swap(testpay.Private("b"), certificateOf("b"))
	s.expect(time.Second, "b", 0)

	s.swap(testpay.Private("b"), certificateOf("a"))
	s.expect(time.Second, "b", 0)
	s.expect(time.Minute, "b", 1)
}

func TestABrokenFileKeepsTheOldKeyAndAlertsOnce(t *testing.T) {
	s := mount(t)
	s.alertErr = errors.New("the database is down")
	s.swap(testpay.Private("b")[:900], certificateOf("b"))
	s.expect(time.Second, "a", 1)
	s.alertErr = nil
	s.expect(time.Minute, "a", 2)
	s.expect(time.Hour, "a", 2)
	if text := s.alerts[1]; !strings.Contains(text, "orders.test.key") || !strings.Contains(text, "cut short") || strings.Contains(text, "MII") {
		t.Error(text)
	}
	if err := os.Remove(filepath.Join(s.dir, "..data")); err != nil {
		t.Fatal(err)
	}
	s.expect(time.Second, "a", 3)
	s.swap(testpay.Private("b"), certificateOf("b"))
	s.expect(time.Second, "b", 3)
}

func TestAKeyInPlaceOfAPathIsReadAndNeverQuoted(t *testing.T) {
	read := func(text string) error {
		files := []pay.File{{Field: "key", Path: pay.Resolve("/etc/pawl", text)}}
		_, err := pay.Watch(pay.Env{}, "", func(contents [][]byte) (*rsa.PrivateKey, error) {
			key, _, err := pay.ParsePair(files, contents)
			return key, err
		}, files...)
		return err
	}
	lines := strings.Split(testpay.Private("a"), "\n")
	bare := strings.Join(lines[1:len(lines)-2], "")
	if err := errors.Join(read(testpay.Private("a")), read(bare)); err != nil {
		t.Error(err)
	}
	for _, damaged := range []string{bare[:200], bare[100:], testpay.Private("a")[:250]} {
		if err := read(damaged); err == nil || strings.Contains(err.Error(), damaged[150:170]) {
			t.Errorf("got %v", err)
		}
	}
}
