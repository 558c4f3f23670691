package event

import (
	"cmp"
	"context"
	"embed"
	"sync/atomic"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/batch"
	"github.com/pawl/pawl/internal/schema"
)

//go:embed migrations/*.sql
var migrations embed.FS

var eventSchema = schema.Define("event", migrations)

const (
	// commitRows is about the most events that share a commit.
	commitRows = 2000
	// maxWrites bounds the connections that batches from the buffer take.
	maxWrites = 8
)

// Hub takes events in and hands them on. It is safe for concurrent use.
type Hub struct {
	client *pawl.Client
	store  *db.Store
	// buffer is nil without a [Buffer], and feeder without a former one either.
	buffer *front
	feeder *feeder

	topics  topicSet
	intake  *batch.Batcher[*intakeCall]
	pending atomic.Int64 // bytes in intake
	writes  chan struct{}
	// dispatchers counts the topics whose batches this node takes.
	dispatchers atomic.Int64

	recent   recentTotals
	upkeep   upkeep
	rejects  allowance
	counters counters
}

// New returns the hub of client, which can have only one, after creating or
// upgrading its tables. The hub holds nothing that needs closing.
func New(ctx context.Context, client *pawl.Client, config Config) (*Hub, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	h := &Hub{client: client, store: client.Store()}
	if err := eventSchema.Ensure(ctx, h.store); err != nil {
		return nil, err
	}
	h.intake = batch.NewPair(commitRows, h.takeIn)
	connections := cmp.Or(h.store.DB().Stats().MaxOpenConnections, 2*maxWrites)
	h.writes = make(chan struct{}, min(maxWrites, max(1, connections/2-1)))
	if err := h.loadTopics(ctx, config); err != nil {
		return nil, err
	}
	if err := h.startUpkeep(ctx, config.Retention); err != nil {
		return nil, err
	}
	for _, t := range h.topics.all() {
		if t.listed {
			h.dispatchToSink(t)
		}
	}
	if err := h.openBuffer(ctx, config); err != nil {
		return nil, err
	}
	if err := h.dispatchUnlisted(ctx); err != nil {
		return nil, err
	}
	return h, nil
}

func (h *Hub) now() int64 { return h.store.Now().UnixMilli() }
