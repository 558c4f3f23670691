package kafka

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// kcat runs a client that shares no code with Pawl's, or with the simulator.
func (r *rig) kcat(input string, arguments ...string) string {
	r.Helper()
	if _, err := exec.LookPath("kcat"); err != nil && os.Getenv("CI") == "" {
		r.Skip("kcat is not installed: see scripts/services")
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, "kcat", append([]string{"-b", r.broker.String(), "-t", testTopic, "-q"}, arguments...)...)
	command.Stdin, command.Stderr = strings.NewReader(input), r.Output()
	output, err := command.Output()
	must(r.T, err)
	return string(output)
}

func TestKcatReadsWhatIsSentAndPartitionsAlike(t *testing.T) {
	r := newRig(t, 32)
	var input strings.Builder
	for i := range 100 {
		key := fmt.Sprintf("订单-%d", i*i)
		r.enqueue(kgo.KeyStringRecord(key, `"pawl"`))
		fmt.Fprintln(&input, key+":kcat")
	}
	r.kcat(input.String(), "-P", "-K:", "-X", "partitioner=murmur2_random")
	r.deliverer()
	r.awaitDone(100)
	seen := map[string]string{}
	for line := range strings.Lines(r.kcat("", "-C", "-c", "200", "-f", `%p %k|%s %h\n`)) {
		place, rest, _ := strings.Cut(line, "|")
		seen[place] += rest
	}
	for place, values := range seen {
		if !strings.HasPrefix(values, "kcat \n\"pawl\" message-id=") || len(seen) != 100 {
			t.Fatalf("of %d partitions and keys, %s has %q", len(seen), place, values)
		}
	}
	if len(seen) == 0 {
		t.Error("kcat read nothing")
	}
}

func TestWhatKcatWritesIsTaken(t *testing.T) {
	r := newRig(t, 4)
	for i, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		r.kcat(fmt.Sprintf("key-0:%d%s\n", i, strings.Repeat(" ", 500)), "-P", "-K:", "-X", "compression.codec="+codec)
	}
	r.kcat("key-0:5\nkey-0:5\n", "-P", "-K:", "-H", "message-id=once")
	r.kcat("key-0:\n", "-P", "-K:", "-Z")
	r.receiver(0).awaitLag(0)
	got := r.taken(6)
	for _, record := range got {
		record.Value = record.Value[:1]
	}
	sameByKey(t, got, numbered(0, 6, 1))
	r.deadLetters(1)
}
