package article

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/site/media"
)

const (
	// firstCopyTime is how long media may hold back the text. What is slower follows in a mend.
	firstCopyTime  = 6 * time.Second
	mendCopyTime   = 3 * time.Minute
	firstMendAfter = 3 * time.Second
	copiesAtOnce   = 4
	maxShownFaults = 3
)

// missing is the media that a post lacks.
type missing struct {
	Count int `json:"count,omitempty"`
	// Passing reports that another try may bring some of them.
	Passing bool `json:"passing,omitempty"`
	// Faults has the first few, each with its address.
	Faults []string `json:"faults,omitempty"`
}

func (m missing) String() string {
	if m.Count == 0 {
		return ""
	}
	text := fmt.Sprintf("%d of its images or other media could not be copied", m.Count)
	for _, fault := range m.Faults {
		text += "; " + fault
	}
	return text
}

// copyMedia returns the copies that exist after trying for the rest.
func (s *Service) copyMedia(ctx context.Context, wanted []content.Medium, patience time.Duration) (map[string]media.File, missing, error) {
	found, err := s.sites.Media().Find(ctx, addressesOf(wanted))
	if err != nil {
		return nil, missing{}, err
	}
	fetching, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	files, faults := make([]media.File, len(wanted)), make([]error, len(wanted))
	var group errgroup.Group
	group.SetLimit(copiesAtOnce)
	for i, medium := range wanted {
		if _, copied := found[medium.URL]; !copied {
			group.Go(func() error {
				fetched, err := s.client.Media(fetching, medium.URL)
				if faults[i] = err; err == nil {
					files[i], faults[i] = s.sites.Media().Put(ctx, medium.URL, bytes.NewReader(fetched.Data))
				}
				return nil
			})
		}
	}
	_ = group.Wait()
	copies, absent := map[string]media.File{}, missing{}
	maps.Copy(copies, found)
	for i, medium := range wanted {
		if faults[i] != nil {
			absent.add(medium.URL, faults[i])
		} else if files[i].Name != "" {
			copies[medium.URL] = files[i]
		}
	}
	return copies, absent, ctx.Err()
}

func addressesOf(all []content.Medium) []string {
	addresses := make([]string, len(all))
	for i, medium := range all {
		addresses[i] = medium.URL
	}
	return addresses
}

func (m *missing) add(address string, fault error) {
	m.Count++
	m.Passing = m.Passing || !refusedForGood(fault)
	if len(m.Faults) < maxShownFaults {
		m.Faults = append(m.Faults, fmt.Sprintf("%.160s: %.200v", address, fault))
	}
}

func refusedForGood(fault error) bool {
	return isPermanent(fault) || errors.Is(fault, media.ErrTooLarge) || errors.Is(fault, media.ErrType)
}

// startMend has the missing media of a published article tried again, and saves the row.
func (ch *change) startMend(ctx context.Context, e *entry, after time.Duration) error {
	receipt, err := ch.syncs.EnqueueTx(ctx, ch.tx, step{Article: e.id, Mend: true, Replaces: ch.release(e)},
		pawl.Group(groupOf(e.id)), pawl.Priority(priorityMend), pawl.Delay(after))
	if err != nil {
		return err
	}
	e.job, e.cause = int64(receipt.ID), causePassing
	return ch.save(ctx, e)
}

// mend is a sync that leaves the row a success whatever happens, since the text is on the site.
func (s *Service) mend(ctx context.Context, job *pawl.Job[step]) error {
	if job.Payload.Replaces != 0 {
		s.retire(ctx, job.Payload.Replaces)
	}
	d := &delivery{Service: s, job: job}
	var to Setup
	var closed Cause
	look := func(ctx context.Context, ch *change, e *entry) (err error) {
		d.e = e
		to, closed, err = ch.destination(ctx, e, true, "")
		return err
	}
	err := s.hold(ctx, job, look)
	if err == nil && closed == "" {
		// An edit that came meanwhile must not wait behind this job's retry.
		if err = d.publish(ctx, to, mendCopyTime); err != nil && errors.Is(s.hold(ctx, job, look), errStale) {
			err = errStale
		}
	}
	switch {
	case errors.Is(err, errStale):
		return pawl.Cancel(errStale.Error())
	case err == nil && closed != "":
		return pawl.Cancel("the account's sync is off")
	}
	return giveUp(job.Lease, err)
}
