package storm

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// The topics, one for each kind of sink.
const toOwnTable, toUserTable, toWebhook = "login", "read", "click"

var topics = []string{toOwnTable, toUserTable, toWebhook}

// fate is what the sender of an event was last told.
type fate int

const (
	// unknown is that of an event with no id whose request got no clear answer. It was not sent again.
	unknown fate = iota
	acknowledged
	rejected
)

// sent is a sender's record of an event.
type sent struct {
	topic string
	fate  fate
	// poison is accepted, and then fits no row.
	poison bool
}

// found is an event as a sink has it. Its number is in its parameters, and gives its user and time.
type found struct {
	n      int
	topic  string
	user   string
	millis int64
}

// eventEvidence is the senders' records, and what was found afterwards.
type eventEvidence struct {
	sent   map[int]sent
	stored []found
	dead   []found
	// delivered is Pawl's own count, by topic.
	delivered map[string]int
}

func (e eventEvidence) judge() (f findings) {
	copies, rows := make(map[int]int, len(e.sent)), map[string]int{}
	for i, got := range slices.Concat(e.stored, e.dead) {
		record, ok := e.sent[got.n]
		isDead := i >= len(e.stored)
		switch copies[got.n]++; {
		case !ok || record.fate == rejected:
			f.add("invented", "event %d was never accepted", got.n)
		case got != (found{got.n, record.topic, userOf(got.n), millisOf(got.n)}):
			f.add("changed", "event %d of %s became %+v", got.n, record.topic, got)
		case record.poison && !isDead:
			f.add("changed", "event %d was made to fit", got.n)
		case !record.poison && isDead:
			f.add("wrongly dead", "event %d of %s is sound", got.n, record.topic)
		}
		if !isDead {
			rows[got.topic]++
		}
	}
	for n, record := range e.sent {
		if copies[n] > 1 {
			f.add("doubled", "event %d of %s has %d copies", n, record.topic, copies[n])
		} else if copies[n] == 0 && record.fate == acknowledged {
			f.add("lost", "event %d of %s", n, record.topic)
		}
	}
	for _, topic := range topics {
		if e.delivered[topic] != rows[topic] {
			f.add("miscounted", "%s has %d events, and Pawl counts %d", topic, rows[topic], e.delivered[topic])
		}
	}
	slices.Sort(f)
	return f
}

func TestTheJudgeOfEventsCanFail(t *testing.T) {
	const kept, mayBeKept, mayBeLost, poison, blank, other = 1, 2, 3, 4, 5, 6
	as := func(n int) found { return found{n, toUserTable, userOf(n), millisOf(n)} }
	sound := eventEvidence{
		sent: map[int]sent{
			kept: {toUserTable, acknowledged, false}, mayBeKept: {toUserTable, unknown, false}, mayBeLost: {toUserTable, unknown, false},
			poison: {toUserTable, acknowledged, true}, blank: {toUserTable, rejected, false},
		},
		stored: []found{as(kept), as(mayBeKept)}, dead: []found{as(poison)}, delivered: map[string]int{toUserTable: 2},
	}
	if f := sound.judge(); f != nil {
		t.Fatalf("sound evidence: %v", f)
	}
	store := func(n int) func(*eventEvidence) { return func(e *eventEvidence) { e.stored = append(e.stored, as(n)) } }
	for name, test := range map[string]struct {
		spoil func(*eventEvidence)
		want  string
	}{
		"a row is missing":             {func(e *eventEvidence) { e.stored = e.stored[1:] }, "lost"},
		"poison vanishes":              {func(e *eventEvidence) { e.dead = nil }, "lost"},
		"a second row":                 {store(kept), "doubled"},
		"two rows with no answer":      {store(mayBeKept), "doubled"},
		"a rejected event is stored":   {store(blank), "invented"},
		"an event that nobody sent":    {store(other), "invented"},
		"poison is stored":             {func(e *eventEvidence) { e.stored, e.dead = append(e.stored, as(poison)), nil }, "changed"},
		"another's user":               {func(e *eventEvidence) { e.stored[0].user = userOf(other) }, "changed"},
		"another time":                 {func(e *eventEvidence) { e.stored[0].millis++ }, "changed"},
		"another sink":                 {func(e *eventEvidence) { e.stored[0].topic = toOwnTable }, "changed"},
		"a neighbour goes with poison": {func(e *eventEvidence) { e.stored, e.dead = e.stored[1:], append(e.dead, as(kept)) }, "wrongly dead"},
		"a batch is counted twice":     {func(e *eventEvidence) { e.delivered[toUserTable] += 2 }, "miscounted"},
	} {
		e := eventEvidence{sound.sent, slices.Clone(sound.stored), slices.Clone(sound.dead), maps.Clone(sound.delivered)}
		test.spoil(&e)
		if f := e.judge(); !slices.ContainsFunc(f, func(line string) bool { return strings.HasPrefix(line, test.want+": ") }) {
			t.Errorf("%s: got %v, and want %s", name, f, test.want)
		}
	}
}
