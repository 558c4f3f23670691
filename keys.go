package pawl

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// keyRow ties a key to its job for as long as that is retained, in whichever table.
type keyRow struct {
	name   query.Raw
	jobID  int64
	digest query.Raw
}

var keyRows = query.NewTable("pawl_keys", "name, job_id, digest",
	func(k *keyRow) []any { return []any{&k.name, &k.jobID, &k.digest} })

func keyName(queue, key string) query.Raw { return query.Raw(queue + "\x00" + key) }

func findKeys(ctx context.Context, on query.On, names []query.Raw) ([]keyRow, error) {
	return keyRows.Select(ctx, on, "{primary} WHERE name IN (?)", names)
}

// digestOf lets most repeats be recognised without reading their job.
func digestOf(job *newJob) query.Raw {
	hash := sha256.New()
	hash.Write(job.payload) // JSON has no NUL, so this cannot run into the line
	hash.Write([]byte("\x00" + job.line))
	return query.Raw(hash.Sum(nil)[:16])
}

// dropRepeats returns the jobs of calls that need storing. It points each of
// the others at the first job with its key, or refuses its call.
func (ch *change) dropRepeats(ctx context.Context, calls []*enqueueCall, raced bool) ([]*newJob, error) {
	firsts, err := ch.readKeys(ctx, calls, raced)
	if err != nil {
		return nil, err
	}
	var fresh []*newJob
	for _, call := range calls {
		start := len(fresh)
		call.refusal = nil
		for i := 0; i < len(call.jobs) && call.refusal == nil; i++ {
			job := &call.jobs[i]
			if job.sameAs = firsts[job.keyName]; job.sameAs == nil {
				if job.keyName != "" {
					firsts[job.keyName] = job
				}
				fresh = append(fresh, job)
			} else if same, err := ch.sameContent(ctx, job, job.sameAs); err != nil {
				return nil, err
			} else if !same {
				call.refusal = atIndex(fmt.Errorf("key %q in queue %s: %w", job.key, job.queue, ErrKeyConflict), i, len(call.jobs))
			}
		}
		if call.refusal != nil {
			for _, job := range fresh[start:] {
				delete(firsts, job.keyName)
			}
			fresh = fresh[:start]
		}
	}
	return fresh, nil
}

// readKeys returns stand-ins for the stored jobs that have keys in calls.
func (ch *change) readKeys(ctx context.Context, calls []*enqueueCall, raced bool) (map[query.Raw]*newJob, error) {
	var names []query.Raw
	for _, call := range calls {
		for i := range call.jobs {
			if name := call.jobs[i].keyName; name != "" {
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	rows, err := findKeys(ctx, ch, names)
	if raced && err == nil {
		err = ch.readCommitted(ctx, func(on query.On) error {
			newer, err := findKeys(ctx, on, names)
			rows = append(rows, newer...)
			return err
		})
	}
	firsts := make(map[query.Raw]*newJob, len(names))
	for _, row := range rows {
		firsts[row.name] = &newJob{placement: placement{id: row.jobID}, digest: row.digest}
	}
	return firsts, err
}

// sameContent forgives spacing, escapes and the order of members, which a
// client's JSON library may change between one try and the next.
func (ch *change) sameContent(ctx context.Context, job, first *newJob) (bool, error) {
	if job.digest == first.digest {
		return true, nil
	}
	if first.payload == nil {
		var stored map[int64]body
		read := func(on query.On) (err error) {
			stored, err = readBodies(ctx, on, []int64{first.id})
			return err
		}
		err := read(ch)
		if err == nil && len(stored) == 0 {
			err = ch.readCommitted(ctx, read)
		}
		if err != nil || len(stored) == 0 {
			return false, err
		}
		first.payload, first.line = stored[first.id].payload, stored[first.id].line
	}
	return job.line == first.line && reflect.DeepEqual(decodeExactly(job.payload), decodeExactly(first.payload)), nil
}

// decodeExactly keeps numbers as they were written. payload is valid JSON.
func decodeExactly(payload []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return payload
	}
	return value
}

// keysOf returns the keys of jobs, in the order in which to lock them.
func keysOf(jobs []*newJob) (rows []keyRow) {
	for _, job := range jobs {
		if job.keyName != "" {
			rows = append(rows, keyRow{job.keyName, job.id, job.digest})
		}
	}
	slices.SortFunc(rows, func(a, b keyRow) int { return cmp.Compare(a.name, b.name) })
	return rows
}

// takeKeys stores the keys of inserted jobs. If another transaction took one
// first, it removes the jobs and their keys again, and reports false.
func (ch *change) takeKeys(ctx context.Context, jobs []*newJob) (won bool, err error) {
	rows := keysOf(jobs)
	if len(rows) == 0 {
		return true, nil
	}
	var taken int64
	insert := func() (err error) {
		taken, err = keyRows.InsertMissing(ctx, ch, rows)
		return err
	}
	if ch.guest {
		err = insert()
	} else {
		err = query.Impatiently(ctx, ch, insert) // a caller's open transaction may hold one of them
	}
	if err != nil || taken == int64(len(rows)) {
		return err == nil, err
	}
	return false, ch.undoInsert(ctx, jobs, rows)
}

func (ch *change) undoInsert(ctx context.Context, jobs []*newJob, keys []keyRow) error {
	ids := slice.Map(jobs, func(job *newJob) int64 { return job.id })
	rows, err := findKeys(ctx, ch, slice.Map(keys, func(k keyRow) query.Raw { return k.name }))
	if err != nil {
		return err
	}
	var own []query.Raw
	for _, row := range rows {
		if _, found := slices.BinarySearch(ids, row.jobID); found {
			own = append(own, row.name)
		}
	}
	if err := query.Delete(ctx, ch, keyRows, own); err != nil {
		return err
	}
	return ch.erase(ctx, jobs)
}
