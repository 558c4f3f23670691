package pawl

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Filter chooses jobs. A zero field chooses all.
type Filter struct {
	// IDs, if not nil, chooses among these jobs alone.
	IDs   []ID
	Queue string
	State State
	Key   string
	// Cause matches [JobInfo.Cause] exactly.
	Cause string
	// Since and Until bound the time of creation: Since <= t < Until.
	Since, Until time.Time
	// AsOf leaves out the jobs that were enqueued, became ready, started, failed
	// or finished at that time or later.
	AsOf time.Time
}

func (f Filter) check() error {
	if f.State != "" && f.State.code() == absent {
		return invalid("state", "must be one of %v", States())
	}
	if f.Queue != "" {
		if err := CheckName("queue", f.Queue); err != nil {
			return err
		}
	}
	return cmp.Or(checkLength("key", f.Key, maxKey), checkLength("cause", f.Cause, maxCause))
}

// Page says which part of a list to return.
type Page struct {
	// Limit is the most jobs to return, up to [MaxBatch]. The default is 100. A
	// page also ends once its payloads and results pass 32 MiB.
	Limit int
	// Cursor is what the call before returned as next, or empty.
	Cursor string
}

const errorsInPage = 20

// Jobs returns a page of the jobs that match, newest first, and the cursor of
// the next page, which is empty after the last. A job appears at most once
// across the pages, however it moves meanwhile.
func (c *Client) Jobs(ctx context.Context, filter Filter, page Page) (jobs []*JobInfo, next string, err error) {
	page.Limit = cmp.Or(page.Limit, 100)
	if err := checkRange("limit", page.Limit, 1, MaxBatch); err != nil {
		return nil, "", err
	}
	var before ID
	if page.Cursor != "" {
		if before, err = ParseID(page.Cursor); err != nil {
			return nil, "", invalid("cursor", "must be the next of an earlier page")
		}
	}
	ids, err := c.findIDs(ctx, filter, int64(before), page.Limit+1)
	if err != nil {
		return nil, "", err
	}
	n, err := fitting(ctx, c.store, ids[:min(len(ids), page.Limit)])
	if err != nil {
		return nil, "", err
	}
	if n < len(ids) {
		next = ID(ids[n-1]).String()
	}
	jobs, err = c.readJobs(ctx, ids[:n], errorsInPage)
	return slices.DeleteFunc(jobs, func(job *JobInfo) bool { return filter.State != "" && job.State != filter.State }), next, err
}
