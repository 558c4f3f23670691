package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/db/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// open returns a client on a temporary database, and what removes that.
func open(ctx context.Context) (*pawl.Client, func()) {
	dir := must(os.MkdirTemp("", "pawl"))
	store := must(sqlite.Open(ctx, filepath.Join(dir, "pawl.db")))
	return must(pawl.New(ctx, store)), func() { _, _ = store.Close(), os.RemoveAll(dir) }
}

type Email struct{ To string }

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	client, cleanUp := open(ctx)
	defer cleanUp()

	mail := pawl.NewQueue[Email](client, "mail", pawl.Retry(time.Minute, 5*time.Minute))
	for range 2 {
		receipt := must(mail.Enqueue(ctx, Email{To: "a@example.com"}, pawl.Key("welcome-42")))
		fmt.Println("job", receipt.ID, "duplicate:", receipt.Duplicate)
	}
	mail.Handle(func(_ context.Context, job *pawl.Job[Email]) error {
		fmt.Println("sending to", job.Payload.To)
		stop()
		return nil
	})
	if err := client.Run(ctx); err != nil {
		fmt.Println(err)
	}
	// Output:
	// job 1 duplicate: false
	// job 1 duplicate: true
	// sending to a@example.com
}

func ExampleQueue_EnqueueTx() {
	ctx := context.Background()
	client, cleanUp := open(ctx)
	defer cleanUp()
	mail := pawl.NewQueue[Email](client, "mail")

	tx := must(client.Store().DB().BeginTx(ctx, nil))
	receipt := must(mail.EnqueueTx(ctx, tx, Email{To: "a@example.com"}))
	_ = tx.Rollback()

	_, err := client.Job(ctx, receipt.ID)
	fmt.Println(err)
	// Output: job 1: not found
}

func ExampleJob_OnDone() {
	ctx := context.Background()
	client, cleanUp := open(ctx)
	defer cleanUp()
	pool := client.Store().DB()
	must(pool.ExecContext(ctx, "CREATE TABLE credits (amount INTEGER)"))

	credits := pawl.NewQueue[int](client, "credits", pawl.Retry(0))
	credits.Handle(func(_ context.Context, job *pawl.Job[int]) error {
		job.OnDone(func(ctx context.Context, tx *db.Tx) error {
			_, err := tx.ExecContext(ctx, "INSERT INTO credits VALUES (?)", job.Payload)
			return err
		})
		if job.Attempt == 1 {
			return errors.New("not this time")
		}
		return nil
	})
	must(credits.Enqueue(ctx, 100))
	must(client.Drain(ctx))

	var total int
	err := pool.QueryRowContext(ctx, "SELECT SUM(amount) FROM credits").Scan(&total)
	fmt.Println(total, err)
	// Output: 100 <nil>
}

func ExampleGroup() {
	ctx := context.Background()
	client, cleanUp := open(ctx)
	defer cleanUp()

	steps := pawl.NewQueue[string](client, "steps")
	must(steps.EnqueueMany(ctx, []string{"reserve", "charge", "ship"}, pawl.Group("order-7")))
	steps.Handle(func(_ context.Context, job *pawl.Job[string]) error {
		fmt.Println(job.Payload)
		return nil
	})
	must(client.Drain(ctx))
	// Output:
	// reserve
	// charge
	// ship
}

func ExampleMergeKey() {
	ctx := context.Background()
	client, cleanUp := open(ctx)
	defer cleanUp()

	index := pawl.NewQueue[int](client, "index")
	for version := range 3 {
		must(index.Enqueue(ctx, version, pawl.MergeKey("article-7")))
	}
	index.Handle(func(_ context.Context, job *pawl.Job[int]) error {
		fmt.Println("indexing version", job.Payload)
		return nil
	})
	must(client.Drain(ctx))
	// Output: indexing version 2
}

func ExampleSchedule_Ticks() {
	s := pawl.Schedule{Cron: "0 0 2 * * MON", Timezone: "Asia/Shanghai"}
	fmt.Println(must(s.Ticks(time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC), 2)))
	// Output: [2024-01-08 02:00:00 +0800 CST 2024-01-15 02:00:00 +0800 CST]
}
