package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/server/api"
)

// PermanentStatus is the exit status that fails a job for good: EX_DATAERR of sysexits.h.
const PermanentStatus = 65

const (
	stderrTail = 2 << 10
	// pipeWait is how long children that outlive the command may keep its output open.
	pipeWait = time.Second
)

var errLongOutput = fmt.Errorf("the command succeeded, but its output is over the limit of %d bytes (1 MiB) for a result", pawl.MaxPayload)

// execute runs the command. If ctx ends first it kills the command and its
// children, and returns the cause.
func (r *Runner) execute(ctx context.Context, job api.ClaimedJob) (json.RawMessage, error) {
	stdout, stderr := &tail{limit: pawl.MaxPayload + len("\r\n")}, &tail{limit: stderrTail}
	command := exec.CommandContext(ctx, r.Command[0], r.Command[1:]...)
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(job.Payload), stdout, io.MultiWriter(stderr, r.Stderr)
	command.Env, command.WaitDelay = environment(job), pipeWait
	killAsGroup(command)
	switch err := runTethered(command); {
	case command.ProcessState != nil && command.ProcessState.Success():
		return resultOf(stdout)
	case ctx.Err() != nil:
		return nil, withStderr(context.Cause(ctx), stderr)
	default:
		return nil, withStderr(err, stderr)
	}
}

func withStderr(err error, stderr *tail) error {
	if text := strings.TrimSpace(strings.ToValidUTF8(string(stderr.bytes()), "")); text != "" {
		return fmt.Errorf("%w: %s", err, text)
	}
	return err
}

// resultOf keeps output that is JSON as it is, and any other as a string.
func resultOf(stdout *tail) (json.RawMessage, error) {
	result := bytes.TrimRight(stdout.bytes(), "\r\n")
	if len(result) > 0 && (!json.Valid(result) || !utf8.Valid(result)) {
		var quoted bytes.Buffer
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(string(result)); err != nil {
			return nil, err
		}
		result = bytes.TrimSpace(quoted.Bytes())
	}
	if stdout.written > stdout.limit || len(result) > pawl.MaxPayload {
		return nil, errLongOutput
	}
	return result, nil
}

// withheld are the variables that a command does not inherit.
var withheld = []string{"PAWL_KEY", "PAWL_ADMIN_KEY", "PAWL_SECRET_KEY", "PAWL_DATABASE"}

func environment(job api.ClaimedJob) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(withheld, strings.ToUpper(name))
	})
	withoutNUL := strings.NewReplacer("\x00", "\uFFFD").Replace // no environment can hold one
	return append(inherited,
		"PAWL_JOB_ID="+job.ID.String(),
		"PAWL_JOB_QUEUE="+job.Queue,
		"PAWL_JOB_ATTEMPT="+strconv.Itoa(job.Attempt),
		"PAWL_JOB_LAST="+strconv.FormatBool(job.Last),
		"PAWL_JOB_FENCE="+strconv.FormatInt(job.Fence, 10),
		"PAWL_JOB_KEY="+withoutNUL(job.Key),
		"PAWL_JOB_GROUP="+withoutNUL(job.Group),
		"PAWL_JOB_IDEMPOTENCY_KEY="+job.IdempotencyKey,
		"PAWL_JOB_DEADLINE="+job.Deadline.Format(time.RFC3339),
		"TRACEPARENT="+job.Traceparent,
		"TRACESTATE="+job.Tracestate,
	)
}

// tail keeps the last limit bytes that it is given.
type tail struct {
	limit, written int
	kept           []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.written += len(p)
	if t.kept = append(t.kept, p...); len(t.kept) > 2*t.limit {
		t.kept = append(t.kept[:0], t.bytes()...)
	}
	return len(p), nil
}

func (t *tail) bytes() []byte { return t.kept[max(0, len(t.kept)-t.limit):] }
