package testnode

import (
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// Cluster is the nodes of one database: at first one on SQLite, and otherwise two.
type Cluster struct {
	// URL is a load balancer's, and outlasts the nodes. It takes turns among those
	// that are up, and answers 502 for a request that none answered.
	URL string
	// Key is the admin key.
	Key string
	// Folder is where the nodes run, and so where the configuration's paths begin.
	Folder string
	Nodes  []*Node

	t    testing.TB
	env  []string
	turn atomic.Uint64
}

// NewCluster returns a cluster whose nodes are not yet started. It lasts as long as the test.
func NewCluster(t testing.TB, database string) *Cluster {
	c := &Cluster{Key: rand.Text() + rand.Text(), Folder: t.TempDir(), t: t}
	c.env = append(Environ(), "PAWL_LISTEN=127.0.0.1:0", "PAWL_DATABASE="+database, "PAWL_ADMIN_KEY="+c.Key, "PAWL_SECRET_KEY="+rand.Text()+rand.Text())
	transport := &http.Transport{MaxIdleConnsPerHost: 512}
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: c.route, Transport: transport, ErrorLog: log.New(io.Discard, "", 0)})
	t.Cleanup(transport.CloseIdleConnections)
	t.Cleanup(balancer.Close)
	c.URL = balancer.URL
	if c.AddNode(); !strings.HasPrefix(database, "sqlite:") {
		c.AddNode()
	}
	return c
}

// AddNode makes a cluster larger. Call it before [Cluster.Start].
func (c *Cluster) AddNode() {
	n := &Node{cluster: c, name: fmt.Sprint("node-", len(c.Nodes)+1)}
	c.Nodes = append(c.Nodes, n)
	c.t.Cleanup(n.close)
}

// route leaves the request with no destination if every node is down.
func (c *Cluster) route(r *httputil.ProxyRequest) {
	turn := int(c.turn.Add(1))
	for i := range c.Nodes {
		if address := c.Nodes[(turn+i)%len(c.Nodes)].address.Load(); address != nil {
			r.Out.URL.Scheme, r.Out.URL.Host = address.Scheme, address.Host
			return
		}
	}
}

// Start writes pawl.yaml, and returns once every node is ready.
func (c *Cluster) Start(configuration string) {
	c.t.Helper()
	if err := os.WriteFile(filepath.Join(c.Folder, "pawl.yaml"), []byte(configuration), 0o600); err != nil {
		c.t.Fatal(err)
	}
	for _, n := range c.Nodes {
		if err := n.Start(); err != nil {
			c.t.Fatal(err)
		}
	}
}

// Run runs a pawl command beside the first node, and returns all that it printed.
func (c *Cluster) Run(args ...string) (output string, err error) {
	printed, err := c.Nodes[0].command(args...).CombinedOutput()
	return string(printed), err
}
