package event

import (
	"cmp"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/pawl/pawl"
)

const (
	// DefaultRetention is how long Pawl's own table keeps events until a [Config] says otherwise.
	DefaultRetention = 30 * 24 * time.Hour

	defaultMaxTopics   = 100
	defaultBufferLimit = 20_000_000
	defaultBatchSize   = 1000
	maxBatchSize       = 10_000
	maxTopicName       = 100
)

// Config describes a [Hub]. The zero value takes any topic into Pawl's own
// table. Give every node the same topics; only their handlers may differ.
type Config struct {
	Topics []Topic
	// Open also accepts topics that are not listed, with the defaults of [Topic].
	// A hub with no Topics is always open.
	Open bool
	// MaxTopics limits the unlisted topics, across all nodes: 100.
	MaxTopics int
	// Retention is how long Pawl's own table keeps an event after storing it. It
	// is kept in the database, and zero leaves it as it is: [DefaultRetention] at first.
	Retention time.Duration
	// Buffer, if set, takes events in ahead of the database.
	Buffer Buffer
	// FormerBuffer takes no events. What it still has from its time as Buffer is fed in.
	FormerBuffer Buffer
	// Log hears when Buffer fails, or may have been left with events: [slog.Default].
	Log *slog.Logger
}

// Topic is a kind of event. A zero field has its default.
type Topic struct {
	// Name is 1 to 100 letters, digits or . _ - :
	Name string
	// ID, if above zero, is a number that senders may use in place of the name.
	ID    int64
	Title string
	// Sink is where the events go: Pawl's own table, which [Hub.Search] reads.
	Sink Sink
	// BufferLimit is how many events may wait before [ErrFull]: 20 million.
	BufferLimit int64
	// BatchSize, up to 10,000, is how many buffered events make a batch due, and
	// the most that one has. By default 1,000 make it due, and under a backlog it
	// has up to 10,000. A batch also ends at about 2 MiB.
	BatchSize int
	// BatchAge is how long a buffered event waits for others: 1s.
	BatchAge time.Duration
}

// Check returns a [*pawl.InvalidError] for the first thing that is wrong.
func (c Config) Check() error {
	switch {
	case c.MaxTopics < 0:
		return invalid("max_topics", "must not be negative")
	case c.Retention != 0 && c.Retention < time.Minute:
		return invalid("retention", "must be at least 1m")
	}
	owners := map[string]string{}
	for _, t := range c.Topics {
		if err := t.check(); err != nil {
			return err
		}
		for _, name := range t.names() {
			if owner, taken := owners[name]; taken {
				return invalid("topics."+t.Name, "cannot be known as %s, as topic %s is", name, owner)
			}
			owners[name] = t.Name
		}
	}
	return nil
}

func (t Topic) check() error {
	field := "topics." + t.Name
	switch {
	case t.ID < 0:
		return invalid(field+".id", "must not be negative")
	case t.BufferLimit < 0:
		return invalid(field+".buffer_limit", "must not be negative")
	case t.BatchSize < 0 || t.BatchSize > maxBatchSize:
		return invalid(field+".batch_size", "must be from 1 to %d", maxBatchSize)
	case t.BatchAge != 0 && (t.BatchAge < time.Millisecond || t.BatchAge > time.Hour):
		return invalid(field+".batch_age", "must be from 1ms to 1h")
	}
	if queue, ok := t.Sink.(queueSink); ok {
		if err := queue.check(field + ".sink.queue"); err != nil {
			return err
		}
	}
	return checkTopicName(field, t.Name)
}

func checkTopicName(field, name string) error {
	if len(name) > maxTopicName || pawl.CheckName(field, name) != nil {
		return invalid(field, "must be 1 to %d letters, digits or . _ - :, and begin with a letter or digit", maxTopicName)
	}
	return nil
}

// names returns what senders may call the topic.
func (t Topic) names() []string {
	if id := strconv.FormatInt(t.ID, 10); t.ID > 0 && id != t.Name {
		return []string{t.Name, id}
	}
	return []string{t.Name}
}

func (t Topic) bufferLimit() int64      { return cmp.Or(t.BufferLimit, defaultBufferLimit) }
func (t Topic) dueSize() int            { return cmp.Or(t.BatchSize, defaultBatchSize) }
func (t Topic) largestBatch() int       { return cmp.Or(t.BatchSize, maxBatchSize) }
func (t Topic) batchAge() time.Duration { return cmp.Or(t.BatchAge, time.Second) }

func errFull(topic string) error { return fmt.Errorf("topic %s: %w", topic, ErrFull) }
