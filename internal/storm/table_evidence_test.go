package storm

import (
	"slices"
	"testing"
)

// delivery is one order for one destination.
type delivery struct {
	destination string
	id          int
}

// writtenBack is what Pawl's statements left in an order's row.
type writtenBack struct {
	id, oms, factory int
	lastError        string
}

// tableEvidence is the table, the workers' own records and the dead letters.
type tableEvidence struct {
	rows      []writtenBack
	handedOut map[delivery][]orderRow
	// completed counts the reports of success that a node accepted.
	completed, dead map[delivery]int
	// firstWave is the number of orders that were withdrawn, if at all, before any worker began.
	firstWave int
}

func (e tableEvidence) judge() (f findings) {
	for _, row := range e.rows {
		for destination, written := range map[string]int{oms: row.oms, factory: row.factory} {
			e.judgeDelivery(&f, delivery{destination, row.id}, written)
		}
		if e.dead[delivery{factory, row.id}] > 0 && row.lastError != refusalOf(row.id) {
			f.add("wrong write-back", "order %d has the error %q", row.id, row.lastError)
		}
	}
	slices.Sort(f)
	return f
}

func (e tableEvidence) judgeDelivery(f *findings, d delivery, written int) {
	life, times := lifeOf(d.id), e.completed[d]
	barred := !isFor(d.destination, d.id) || life == neverDone || life == withdrawn && d.id < e.firstWave
	mustDie := life == refused && d.destination == factory
	switch ends := times + e.dead[d]; {
	case barred && ends+len(e.handedOut[d]) > 0:
		f.add("not matching", "order %d was handed to %s", d.id, d.destination)
	case ends > 1:
		f.add("doubled", "order %d reached %s %d times", d.id, d.destination, ends)
	case ends == 0 && !barred && life != withdrawn:
		f.add("lost", "order %d for %s", d.id, d.destination)
	case e.dead[d] > 0 && !mustDie:
		f.add("wrongly dead", "order %d for %s", d.id, d.destination)
	case written != times:
		f.add("wrong write-back", "order %d reached %s %d times, and its row says %d", d.id, d.destination, times, written)
	}
	for _, row := range e.handedOut[d] {
		if row.Status != "DONE" || row.Enabled != 1 {
			f.add("not matching", "%s was handed %+v", d.destination, row)
		}
	}
}

func TestTheJudgeOfRowsCanFail(t *testing.T) {
	const omsOnly, unfinished, gone, bad = int(plain), int(neverDone), int(withdrawn), int(refused)
	hand := func(destination string, row orderRow) func(*tableEvidence) {
		return func(e *tableEvidence) { e.handedOut[delivery{destination, row.ID}] = []orderRow{row} }
	}
	for _, test := range []struct {
		want  string
		spoil func(*tableEvidence)
	}{
		{"", func(*tableEvidence) {}},
		{"lost", func(e *tableEvidence) { delete(e.completed, delivery{oms, omsOnly}) }},
		{"lost", func(e *tableEvidence) { clear(e.dead) }},
		{"doubled", func(e *tableEvidence) { e.completed[delivery{oms, omsOnly}]++ }},
		{"doubled", func(e *tableEvidence) { e.dead[delivery{factory, bad}]++ }},
		{"wrongly dead", func(e *tableEvidence) { e.completed[delivery{oms, bad}], e.dead[delivery{oms, bad}] = 0, 1 }},
		{"wrong write-back", func(e *tableEvidence) { e.rows[0].oms++ }},
		{"wrong write-back", func(e *tableEvidence) { e.rows[0].oms-- }},
		{"wrong write-back", func(e *tableEvidence) { e.rows[3].lastError = "" }},
		{"not matching", hand(factory, orderRow{omsOnly, "DONE", 1, 2})},
		{"not matching", hand(oms, orderRow{unfinished, "DONE", 1, 1})},
		{"not matching", hand(oms, orderRow{gone, "DONE", 1, 1})},
		{"not matching", hand(oms, orderRow{omsOnly, "DONE", 0, 2})},
	} {
		e := tableEvidence{
			rows:      []writtenBack{{id: omsOnly, oms: 1}, {id: unfinished}, {id: gone}, {id: bad, oms: 1, lastError: refusalOf(bad)}},
			handedOut: map[delivery][]orderRow{}, completed: map[delivery]int{{oms, omsOnly}: 1, {oms, bad}: 1},
			dead: map[delivery]int{{factory, bad}: 1}, firstWave: int(lives),
		}
		test.spoil(&e)
		e.judge().expectOnly(t, test.want)
	}
}
