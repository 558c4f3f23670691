package state_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db/sqlite"
	"github.com/pawl/pawl/state"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	store, err := sqlite.Open(ctx, filepath.Join(dir, "pawl.db"))
	check(err)
	defer store.Close()
	client, err := pawl.New(ctx, store)
	check(err)

	shipments, err := state.New(ctx, client, state.Definition{
		Name:     "shipment",
		Statuses: []string{"CREATED", "PACKED", "SENT"},
		Notify:   "shipment-changed",
	})
	check(err)
	pawl.NewQueue[state.Change](client, "shipment-changed").Handle(func(_ context.Context, job *pawl.Job[state.Change]) error {
		fmt.Println("tell the customer that", job.Payload.ID, "is", job.Payload.Status)
		return nil
	})

	for _, status := range []string{"CREATED", "SENT", "PACKED", "SENT"} { // late, and twice
		result, err := shipments.Report(ctx, state.Report{ID: "parcel-7", Status: status})
		check(err)
		fmt.Println(status, "is", result.Outcome, "at version", result.Version)
	}
	_, err = client.Drain(ctx) // a server would call client.Run
	check(err)

	// Output:
	// CREATED is applied at version 1
	// SENT is applied at version 2
	// PACKED is stale at version 2
	// SENT is stale at version 2
	// tell the customer that parcel-7 is CREATED
	// tell the customer that parcel-7 is SENT
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
