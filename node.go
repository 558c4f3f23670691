package pawl

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/query"
)

const (
	heartbeatEvery = 5 * time.Second
	// A node counts a queue as worked for claimMemory after a claim, and
	// remembers at most maxRememberedQueues.
	claimMemory         = time.Minute
	maxRememberedQueues = 10_000
)

// Node is a client that is in [Client.Run], or that was within the last hour
// and did not stop in good order.
type Node struct {
	ID        string    `json:"id"`
	Host      string    `json:"host"`
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"started_at"`
	SeenAt    time.Time `json:"seen_at"`
	// Alive reports that the node has been heard from in the last 15 seconds.
	Alive bool `json:"alive"`
	// Queues are those that it has a handler for, or has lately claimed from.
	Queues []string `json:"queues"`
}

// node is this client's own [Node].
type node struct {
	Node
	name string // as the worker of its jobs

	mu        sync.Mutex
	claimedAt map[string]time.Time
}

func newNode(now time.Time) *node {
	host, _ := os.Hostname()
	n := &node{claimedAt: map[string]time.Time{}}
	n.Node = Node{ID: strings.ToLower(rand.Text()[:10]), Host: host, PID: os.Getpid(), StartedAt: now.UTC().Truncate(time.Millisecond)}
	n.name = fmt.Sprintf("%s:%d", host, n.PID)
	return n
}

func (n *node) noteClaim(queue string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, known := n.claimedAt[queue]; known || len(n.claimedAt) < maxRememberedQueues {
		n.claimedAt[queue] = time.Now()
	}
}

func (n *node) describe(subscribed []string) Node {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.claimedAt, func(_ string, at time.Time) bool { return time.Since(at) > claimMemory })
	about := n.Node
	about.Queues = slices.AppendSeq(subscribed, maps.Keys(n.claimedAt))
	slices.Sort(about.Queues)
	about.Queues = slices.Compact(about.Queues)
	return about
}

type nodeRow struct {
	id     string
	seenAt int64
	about  []byte
}

var nodeRows = query.NewTable("pawl_nodes", "id, seen_at, about", func(n *nodeRow) []any { return []any{&n.id, &n.seenAt, &n.about} })

func (c *Client) keepNodeListed(ctx context.Context) {
	c.repeat(ctx, "list this node", heartbeatEvery, func(ctx context.Context) (int, error) {
		about, err := json.Marshal(c.node.describe(c.wakeups.subscribed()))
		if err != nil {
			return 0, err
		}
		return 0, c.transact(ctx, func(ch *change) error {
			return nodeRows.Upsert(ctx, ch, []nodeRow{{c.node.ID, ch.now, about}}, 1, "seen_at = new.seen_at, about = new.about")
		})
	})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCall)
	defer cancel()
	// If this fails, the node shows as silent until it is pruned.
	_ = c.transact(ctx, func(ch *change) error { return query.Delete(ctx, ch, nodeRows, []string{c.node.ID}) })
}

// Nodes returns the database's nodes, oldest first.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	rows, err := nodeRows.Select(ctx, c.store, "")
	if err != nil {
		return nil, err
	}
	nodes := make([]Node, len(rows))
	for i, row := range rows {
		if row.id == c.node.ID {
			nodes[i] = c.node.describe(c.wakeups.subscribed())
		} else if err := json.Unmarshal(row.about, &nodes[i]); err != nil {
			return nil, fmt.Errorf("read node %s: %w", row.id, err)
		}
		nodes[i].SeenAt, nodes[i].Alive = timeOf(row.seenAt), c.now()-row.seenAt <= millis(3*heartbeatEvery)
	}
	slices.SortFunc(nodes, func(a, b Node) int { return a.StartedAt.Compare(b.StartedAt) })
	return nodes, nil
}
