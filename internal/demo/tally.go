package demo

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/pawl/pawl"
)

// line is the count for one kind of thing. Each thing that was sent is in
// exactly one of effective, pending, held and lost.
type line struct {
	name string
	// sent counts distinct things, and repeats the times that one was sent again.
	sent, repeats int
	// failures counts the attempts that failed on the way.
	failures  int
	effective int
	pending   int
	// held are things that the database keeps for a person: dead, cancelled, or with no worker.
	held          int
	lost, doubled int
	// faults says what is wrong, in a few examples.
	faults []string
}

func (l *line) fault(format string, args ...any) {
	if len(l.faults) < 3 {
		l.faults = append(l.faults, l.name+": "+fmt.Sprintf(format, args...))
	}
}

// record is what the database says of one thing.
type record struct {
	subject string
	state   pawl.State
}

// reconcile looks for each subject that was sent in the database's records, and
// among the effects that a simulator saw. Any other subject is a visitor's own.
func reconcile(name string, sent []string, records []record, effects []string) line {
	states, applied := map[string][]pawl.State{}, map[string]int{}
	for _, r := range records {
		states[r.subject] = append(states[r.subject], r.state)
	}
	for _, subject := range effects {
		applied[subject]++
	}
	l := line{name: name, sent: len(sent)}
	for _, subject := range sent {
		states, applied := states[subject], applied[subject]
		if len(states) > 1 || applied > 1 {
			l.doubled++
			l.fault("%s has %d records and %d effects", subject, len(states), applied)
		}
		switch {
		case len(states) == 0:
			l.lost++
			l.fault("%s was acknowledged, and is not in the database", subject)
		case states[0] == pawl.Done && applied == 0:
			l.lost++
			l.fault("%s is done, and had no effect", subject)
		case states[0] != pawl.Done && states[0] != pawl.Dead && states[0] != pawl.Cancelled:
			l.pending++
		case applied > 0:
			l.effective++
		default:
			l.held++
		}
	}
	return l
}

func (l line) summary() string {
	return fmt.Sprintf("sent %d (+%d repeats): %d took effect, %d pending, %d need a person, %d lost, %d doubled",
		l.sent, l.repeats, l.effective, l.pending, l.held, l.lost, l.doubled)
}

// tally is every part's lines.
type tally []line

func (t tally) total() line {
	sum := line{name: "total"}
	for _, l := range t {
		sum.sent += l.sent
		sum.repeats += l.repeats
		sum.failures += l.failures
		sum.effective += l.effective
		sum.pending += l.pending
		sum.held += l.held
		sum.lost += l.lost
		sum.doubled += l.doubled
		sum.faults = append(sum.faults, l.faults...)
	}
	return sum
}

func (t tally) print(out io.Writer) {
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "WHAT\tSENT\tREPEATS\tFAILED TRIES\tTOOK EFFECT\tPENDING\tNEED A PERSON\tLOST\tDOUBLED")
	for _, l := range append(t, t.total()) {
		fmt.Fprintf(columns, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\n", l.name, l.sent, l.repeats, l.failures, l.effective, l.pending, l.held, l.lost, l.doubled)
	}
	_ = columns.Flush()
}

// verdict is nil only if all has settled, and settled right.
func (t tally) verdict() error {
	sum := t.total()
	if sum.lost+sum.doubled+sum.pending+len(sum.faults) == 0 {
		return nil
	}
	counts := fmt.Sprintf("%d lost, %d doubled, %d still pending", sum.lost, sum.doubled, sum.pending)
	return errors.New(strings.Join(append([]string{counts}, sum.faults...), "; "))
}
