package rabbitmq

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/testnode"
)

func TestNoErrorHasThePassword(t *testing.T) {
	t.Parallel()
	closed := "127.0.0.1:" + testnode.FreePorts(t, 1)[0]
	for _, password := range []string{"s3cret", "s3cret%zz", "s3cret x", "1/s3cret", "1?s3cret", "1#s3cret", "s3cret/x", "x@s3cret", "s3cret\x00"} {
		b := Broker{URL: "amqp://127.0.0.1:" + password + "@" + closed + "/"}
		_, err := b.Ping(t.Context())
		if shown := fmt.Sprintf("%v %+v %v", err, b, b.Validate()); err == nil || strings.Contains(shown, "s3cret") {
			t.Errorf("with %q: %s", password, shown)
		}
	}
}

func TestChecksCreateNothing(t *testing.T) {
	r := sharedRig(t)
	for range 2 {
		if detail, err := r.broker.Inspect(t.Context(), Target{Queue: r.name}); err != nil || !strings.Contains(detail, "is missing") {
			t.Errorf("of a missing queue: %q, %v", detail, err)
		}
	}
	if _, err := r.broker.Inspect(t.Context(), Target{Exchange: r.name}); err == nil {
		t.Error("a missing exchange passed")
	}
}

// issue writes NAME.pem and NAME.key in folder. With no authority, it makes one.
func issue(t *testing.T, folder, name string, authority *x509.Certificate, signer *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey) {
	t.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	certificate := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true,
	}
	if authority == nil {
		certificate.IsCA, certificate.KeyUsage, authority, signer = true, x509.KeyUsageCertSign, certificate, key
	}
	public, err := x509.CreateCertificate(rand.Reader, certificate, authority, key.Public(), signer)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	write := func(suffix, kind string, der []byte) error {
		return os.WriteFile(filepath.Join(folder, name+suffix), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
	}
	if err := errors.Join(err, write(".pem", "CERTIFICATE", public), write(".key", "PRIVATE KEY", private)); err != nil {
		t.Fatal(err)
	}
	return certificate, key
}

// One broker serves all of these in turn, since it is slow to start.
func TestOnABrokerOfItsOwn(t *testing.T) {
	t.Parallel()
	testdb.Server(t, "rabbitmq")
	folder, secure := t.TempDir(), "127.0.0.1:"+testnode.FreePorts(t, 1)[0]
	authority, signer := issue(t, folder, "ca", nil, nil)
	for _, name := range []string{"broker", "pawl", "stranger"} {
		issue(t, folder, name, authority, signer)
	}
	server := testnode.NewRabbitMQ(t, fmt.Sprintf(`
max_message_size = 300000
listeners.ssl.1 = %s
ssl_options.cacertfile = %[2]s/ca.pem
ssl_options.certfile = %[2]s/broker.pem
ssl_options.keyfile = %[2]s/broker.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
ssl_cert_login_from = common_name
auth_mechanisms.1 = PLAIN
auth_mechanisms.2 = EXTERNAL`, secure, folder), "rabbitmq_auth_mechanism_ssl")

	t.Run("TLS and SASL", func(t *testing.T) { testSigningIn(t, secure, folder+"/") })
	t.Run("a message past its limit", func(t *testing.T) { testSizeLimit(newRig(t, server.URL)) })
	t.Run("a memory alarm", func(t *testing.T) { testAlarm(t, server) })
	t.Run("kill -9 under load", func(t *testing.T) { testKill(newRig(t, server.URL), server) })
}

func testSigningIn(t *testing.T, address, folder string) {
	trusting := &connect.TLS{CA: folder + "ca.pem"}
	as := func(name string) *connect.TLS {
		return &connect.TLS{CA: trusting.CA, Cert: folder + name + ".pem", Key: folder + name + ".key"}
	}
	for name, test := range map[string]struct {
		broker  Broker
		refusal string
	}{
		"a password":             {Broker{URL: "amqps://pawl:pawl@" + address, TLS: trusting}, ""},
		"a password of its own":  {Broker{URL: "amqps://pawl@" + address, Password: "pawl", TLS: trusting}, ""},
		"a certificate":          {Broker{URL: "amqps://" + address, Auth: "external", TLS: as("pawl")}, ""},
		"a wrong password":       {Broker{URL: "amqps://pawl:s3cret@" + address, TLS: trusting}, "not allowed"},
		"a stranger":             {Broker{URL: "amqps://" + address, Auth: "external", TLS: as("stranger")}, "not allowed"},
		"an unknown authority":   {Broker{URL: "amqps://pawl:pawl@" + address}, "certificate"},
		"another server's name":  {Broker{URL: "amqps://pawl:pawl@" + address, TLS: &connect.TLS{CA: trusting.CA, ServerName: "mq"}}, "certificate"},
		"a missing virtual host": {Broker{URL: "amqps://pawl:pawl@" + address + "/shop", TLS: trusting}, "vhost"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "")
			r.must(test.broker.Validate())
			r.hub.Deliver("out", test.broker.Outlet(Target{Queue: r.name}))
			r.hub.Receive("inbox", []string{"in"}, test.broker.Inlet(Origin{Queue: r.name}))
			r.enqueue("1")
			r.run()
			if test.refusal == "" {
				r.awaitCounts("in", pawl.Counts{Ready: 1})
			} else if r.awaitDown("out", test.refusal); strings.Contains(r.health("out").Error, "s3cret") {
				t.Error(r.health("out").Error)
			}
		})
	}
}

func testSizeLimit(r *rig) {
	r.hub.Deliver("out", r.broker.Outlet(Target{Queue: r.name}))
	r.enqueue(append(append(numbered(0, 50, 0), numbered(50, 2, 300_001)...), numbered(52, 50, 0)...)...)
	r.run()
	r.awaitCounts("out", pawl.Counts{Done: 100, Dead: 2})
	if n := len(r.drain()); n != 100 {
		r.Errorf("%d messages arrived", n)
	}
	if cause := r.jobs("out", pawl.Dead)[0].Cause; !strings.Contains(cause, "larger than") {
		r.Errorf("the cause is %q", cause)
	}
}

// Under an alarm the library's Publish and Close wait for ever, whatever their context.
func testAlarm(t *testing.T, server *testnode.RabbitMQ) {
	patient, leaving := newRig(t, server.URL), newRig(t, server.URL)
	for _, r := range []*rig{patient, leaving} {
		r.hub.Deliver("out", r.broker.Outlet(Target{Queue: r.name}))
		r.enqueue(numbered(0, 1, 250_100)...)
		r.run()
		r.awaitCounts("out", pawl.Counts{Done: 1})
	}
	patient.must(patient.engine.Configure(t.Context(), "out", pawl.Settings{Retry: pawl.RetryPolicy{Attempts: 1}, Timeout: pawl.Duration(2 * time.Second)}))
	patient.must(server.Control("set_vm_memory_high_watermark", "0"))
	for _, r := range []*rig{patient, leaving} {
		r.enqueue(numbered(1, 20, 250_000)...) // more than the socket holds
		r.awaitDown("out", "low on memory")
	}
	leaving.stopPromptly()
	if counts := leaving.counts("out"); counts.Ready < 19 || counts.Ready+counts.Done != 21 {
		t.Errorf("the node that stopped left %+v", counts)
	}
	patient.await("the jobs to go back", func() bool { return patient.counts("out").Running == 0 })
	patient.must(patient.engine.Configure(t.Context(), "out", pawl.Settings{Retry: pawl.RetryPolicy{Attempts: 1}}))
	patient.must(server.Control("set_vm_memory_high_watermark", "0.4"))
	patient.awaitCounts("out", pawl.Counts{Done: 21})
	bodies := map[string]string{}
	for _, d := range patient.drain() {
		bodies[d.MessageId] = string(d.Body)
	}
	if len(bodies) != 21 {
		t.Errorf("the messages have %d ids", len(bodies))
	}
}

func testKill(r *rig, server *testnode.RabbitMQ) {
	const total = 4000
	r.hub.Deliver("out", r.broker.Outlet(Target{Queue: r.name}))
	r.hub.Receive("inbox", []string{"in"}, r.broker.Inlet(Origin{Queue: r.name, Prefetch: 64}))
	r.enqueue(numbered(0, total-1000, 0)...)
	r.run()
	r.await("the flow", func() bool { return r.health("inbox").Moved > 0 && r.health("out").Moved > 0 })
	server.Kill()
	r.enqueue(numbered(total-1000, 1000, 0)...)
	r.awaitDown("out", "connect")
	r.awaitDown("inbox", "connect")
	r.Logf("at the kill: %+v out, %+v in", r.counts("out"), r.counts("in"))
	r.must(server.Start())
	r.awaitCounts("out", pawl.Counts{Done: total})
	r.awaitCounts("in", pawl.Counts{Ready: total})
	r.await("the broker to be empty", func() bool {
		lag := r.health("inbox").Lag
		return lag != nil && *lag == 0
	})
	r.stop()
	payloads := map[string]bool{}
	for page := (pawl.Page{Limit: pawl.MaxBatch}); len(payloads) == 0 || page.Cursor != ""; {
		jobs, next, err := r.engine.Jobs(r.Context(), pawl.Filter{Queue: "in"}, page)
		r.must(err)
		for _, job := range jobs {
			payloads[string(job.Payload)] = true
		}
		page.Cursor = next
	}
	if counts := r.counts("in"); len(payloads) != total || counts.Ready != total {
		r.Errorf("%+v jobs have %d payloads", counts, len(payloads))
	}
}
