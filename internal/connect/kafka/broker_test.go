package kafka

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pawl/pawl/internal/connect"
)

const password = "hunter2-and-more"

// privateTLS returns both sides of a certificate that is its own authority.
func privateTLS(t *testing.T) (*tls.Config, *connect.TLS) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	write := func(kind string, data []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		return path
	}
	files := &connect.TLS{CA: write("CERTIFICATE", certificate), Cert: write("CERTIFICATE", certificate), Key: write("PRIVATE KEY", key)}
	server, err := files.Load()
	must(t, err)
	server.ClientCAs, server.ClientAuth = server.RootCAs, tls.RequireAndVerifyClientCert
	return server, files
}

func wantError(t *testing.T, b Broker, want string) {
	t.Helper()
	_, err := b.InspectOrigin(t.Context(), Origin{Topic: testTopic, Group: testGroup})
	if text := fmt.Sprintf("%v %v %+v", err, b, b.SASL); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(text, password) {
		t.Errorf("got %s, want %q", text, want)
	}
}

func TestLoginsOverTLS(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			server, files := privateTLS(t)
			r := newRig(t, 1, kfake.NumBrokers(1), kfake.TLS(server), kfake.EnableSASL(), kfake.Superuser(mechanism, "app", password))
			seeds, login := r.broker.Seeds, &Login{strings.ToLower(mechanism), "app", password}
			wantError(t, Broker{Seeds: seeds, TLS: files, SASL: &Login{mechanism, "app", password + "!"}}, "refused the "+mechanism+` login of "app"`)
			wantError(t, Broker{Seeds: seeds, TLS: files}, "SASL missing")
			wantError(t, Broker{Seeds: seeds, SASL: login}, "TLS")
			wantError(t, Broker{Seeds: seeds, SASL: login, TLS: &connect.TLS{}}, "unknown authority")
			wantError(t, Broker{Seeds: seeds, SASL: login, TLS: &connect.TLS{CA: files.CA, ServerName: "other"}}, "certificate")

			r.broker.TLS, r.broker.SASL = files, login
			want := numbered(0, 3, 1)
			r.enqueue(want...)
			r.deliverer()
			r.receiver(0)
			sameByKey(t, r.taken(3), want)
		})
	}
}

func TestABrokersWordsAboutALoginAreNotShown(t *testing.T) {
	r := newRig(t, 1, kfake.EnableSASL())
	r.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("wrong: "+password)
		return response, nil, true
	})
	r.broker.SASL = &Login{"PLAIN", "app", password}
	wantError(t, r.broker, `refused the PLAIN login of "app"`)
}

func TestMissingPermissionsAreNamed(t *testing.T) {
	allow := func(operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: testTopic, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
	}
	r := newRig(t, 1, kfake.EnableSASL(), kfake.EnableACLs(),
		kfake.User("PLAIN", "writer", password, allow(kmsg.ACLOperationWrite)), kfake.User("PLAIN", "reader", password, allow(kmsg.ACLOperationRead)))
	r.broker.SASL = &Login{"PLAIN", "writer", password}
	wantError(t, r.broker, "no READ permission on the topic orders")
	r.broker.SASL.User = "reader"
	wantError(t, r.broker, "no permission on the group shop")
	if h := r.deliverer().awaitState(connect.Down); !strings.Contains(h.Error, "no WRITE permission on the topic orders") {
		t.Errorf("got %q", h.Error)
	}
}

func TestInspectingJoinsNoGroup(t *testing.T) {
	r := newRig(t, 4)
	r.produce(numbered(0, 7, 7)...)
	ping, err := r.broker.Ping(t.Context())
	must(t, err)
	detail, err := r.broker.InspectOrigin(t.Context(), Origin{Topic: testTopic, Group: testGroup})
	must(t, err)
	if !strings.HasSuffix(ping, "3 brokers") || detail != "the topic orders has 4 partitions, and the group shop has 7 to read" || r.GroupInfo(testGroup) != nil {
		t.Errorf("got %q and %q, and the group %v", ping, detail, r.GroupInfo(testGroup))
	}
}

func TestASilentBrokerDoesNotHoldUpShutdown(t *testing.T) {
	r := newRig(t, 1, kfake.NumBrokers(1))
	nodes := []*node{r.deliverer(), r.receiver(0)}
	for _, n := range nodes {
		n.awaitState(connect.Up)
	}
	r.Control(func(kmsg.Request) (kmsg.Response, error, bool) { r.KeepControl(); return nil, nil, true })
	r.enqueue(numbered(0, 1, 1)...)
	await(t, "the send", func() bool { return r.counts("out").Running == 1 })
	for _, n := range nodes {
		began := time.Now()
		if n.stop(); time.Since(began) > 5*time.Second {
			t.Errorf("stopping took %v", time.Since(began))
		}
	}
	if counts := r.counts("out"); counts.Done+counts.Running != 0 {
		t.Errorf("got %+v", counts)
	}
	r.spentNoAttempts()
}
