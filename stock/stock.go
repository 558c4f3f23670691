package stock

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"sync"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/schema"
	"github.com/pawl/pawl/internal/seal"
)

var (
	// ErrNoKey is returned when secrets are stored, read or held with no secret key.
	ErrNoKey = seal.ErrNoKey
	// ErrWrongKey is returned when the database has secrets under another key.
	ErrWrongKey = seal.ErrWrongKey
	// ErrNotOwner is returned for a [Claim] whose item is not that owner's, or
	// has a status that does not allow the step.
	ErrNotOwner = errors.New("the claim does not hold")
)

//go:embed migrations/*.sql
var migrations embed.FS

var stockSchema = schema.Define("stock", migrations)

// Stock is all the pools in a database. It is safe for concurrent use, and any
// number of processes may have one.
type Stock struct {
	client *pawl.Client
	store  *db.Store
	key    *seal.Key
	upkeep upkeep
	// fronts has a front for each pool from which this process has held items.
	fronts sync.Map
}

// New returns the stock, after creating or upgrading its tables. It gives client
// the handler that keeps counts quick, and so panics if client already has one.
//
// secretKey encrypts the items: make it of 32 or more random characters, and keep
// it apart from the database. Once an item is stored, New refuses any other key.
// Until then it may be empty, which allows only reads.
func New(ctx context.Context, client *pawl.Client, secretKey string) (*Stock, error) {
	key, err := seal.Open(ctx, client.Store(), secretKey)
	if err != nil {
		return nil, err
	}
	if err := stockSchema.Ensure(ctx, client.Store()); err != nil {
		return nil, err
	}
	s := &Stock{client: client, store: client.Store(), key: key}
	s.startUpkeep()
	return s, nil
}

func (s *Stock) now() int64 { return s.store.Now().UnixMilli() }

// CheckPoolName returns a [*pawl.InvalidError] unless name can be a pool's. The rule is that for queues.
func CheckPoolName(name string) error { return pawl.CheckName("pool", name) }

func invalid(field, format string, args ...any) error {
	return &pawl.InvalidError{Field: field, Reason: fmt.Sprintf(format, args...)}
}
