package pawl

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// ID identifies a job within its database. Ids rise, and are never reused. In
// JSON an id is a string.
type ID int64

// ParseID reads an id from its text.
func ParseID(text string) (ID, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id <= 0 {
		return 0, invalid("id", "must be a job's id, such as \"42\"")
	}
	return ID(id), nil
}

func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(id), 10), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// State is where a job is in its life.
type State string

// The states of a job. The last three are final, until someone retries it.
const (
	Waiting   State = "waiting" // due later
	Blocked   State = "blocked" // behind an earlier job of its group
	Ready     State = "ready"
	Running   State = "running"
	Done      State = "done"
	Dead      State = "dead"
	Cancelled State = "cancelled"
)

// The states as they are stored. absent is a job's state before it is stored
// and after it is removed.
const (
	absent int64 = iota
	waiting
	blocked
	ready
	running
	done
	dead
	cancelled
)

var states = [...]State{
	waiting: Waiting, blocked: Blocked, ready: Ready, running: Running, done: Done, dead: Dead, cancelled: Cancelled,
}

// States returns every state, in the order of a job's life.
func States() []State { return slices.Clone(states[waiting:]) }

// code returns the stored form of s, or absent if it is not a state.
func (s State) code() int64 { return int64(max(0, slices.Index(states[:], s))) }

// JobInfo is a job as it was when it was read.
type JobInfo struct {
	ID       ID     `json:"id"`
	Queue    string `json:"queue"`
	State    State  `json:"state"`
	Attempts int    `json:"attempts"` // since it was enqueued or last redriven
	Key      string `json:"key"`
	MergeKey string `json:"merge_key,omitempty"`
	Group    string `json:"group,omitempty"`
	Priority int    `json:"priority"`

	Payload json.RawMessage `json:"payload"`
	Result  json.RawMessage `json:"result"`
	// Errors has every failed attempt, oldest first. In a page of jobs it has
	// each job's last 20.
	Errors []Failure `json:"errors"`
	// Cause is why a job is dead or cancelled, in a line. Long numbers in a dead
	// job's cause are masked, so that like failures have one cause.
	Cause  string `json:"cause,omitempty"`
	Worker string `json:"worker,omitempty"` // of the latest attempt

	CreatedAt  time.Time `json:"created_at"`
	RunAt      time.Time `json:"run_at"` // when it is, or last was, due
	StartedAt  time.Time `json:"started_at,omitzero"`
	LeaseUntil time.Time `json:"lease_until,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
}

// Failure is one failed attempt.
type Failure struct {
	Attempt   int       `json:"attempt"`
	Error     string    `json:"error"`
	Worker    string    `json:"worker,omitempty"`
	StartedAt time.Time `json:"started_at"`
	At        time.Time `json:"at"`
}
