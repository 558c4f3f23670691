package event_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db/sqlite"
	"github.com/pawl/pawl/event"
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

	hub, err := event.New(ctx, client, event.Config{Topics: []event.Topic{
		{Name: "login"}, // goes to Pawl's own table
		{Name: "view", Sink: event.ToHandler(), BatchSize: 2},
	}})
	check(err)
	type View struct{ Page string }
	check(event.Handle(hub, "view", func(_ context.Context, batch *event.Batch[View]) error {
		for _, e := range batch.Events {
			fmt.Println(e.UserID, "viewed", e.Params.Page)
		}
		return nil
	}))

	results, err := hub.Add(ctx,
		event.Event{Topic: "login", UserID: "ann", Params: []byte(`{"by":"password"}`)},
		event.Event{Topic: "view", UserID: "ann", Params: []byte(`{"page":"/"}`)},
		event.Event{Topic: "view", UserID: "ann", Params: []byte(`{"page":"/prices"}`)},
		event.Event{Topic: "view", UserID: "bob"},
	)
	check(err)
	fmt.Println("rejected:", results[3].Err)
	_, err = client.Drain(ctx) // a server would call client.Run
	check(err)
	found, _, err := hub.Search(ctx, event.Filter{UserID: "ann"}, pawl.Page{})
	check(err)
	fmt.Println(found[0].Topic, string(found[0].Params))

	// Output:
	// rejected: params must not be blank
	// ann viewed /
	// ann viewed /prices
	// login {"by":"password"}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
