package article

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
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
	// maxRefused keeps a row of the log small.
	maxRefused = 32
)

// missing is the media that a post lacks.
type missing struct {
	Count int `json:"count,omitempty"`
	// Passing reports that another try may bring some of them.
	Passing bool `json:"passing,omitempty"`
	// Faults has the first few, each with its address.
	Faults []string `json:"faults,omitempty"`
	// Refused says why, by a digest of the address, for those that a mend does not fetch again.
	Refused map[string]string `json:"refused,omitempty"`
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

var errUnresolved = errors.New("it is no http:// or https:// address, and a relative one needs baseUrl")

// copyMedia returns the copies that exist after trying for the rest. Films are never copied: they become links.
func (d *delivery) copyMedia(ctx context.Context, t text) (map[string]media.File, missing, error) {
	wanted := slices.DeleteFunc(slices.Clone(t.Media), func(m content.Medium) bool { return m.Kind == content.Video })
	found, err := d.sites.Media().Find(ctx, addressesOf(wanted))
	if err != nil {
		return nil, missing{}, err
	}
	patience, refused := firstCopyTime, map[string]string(nil)
	if d.job.Payload.Mend {
		patience, refused = mendCopyTime, d.e.Missing.Refused
	}
	fetching, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	files, faults := make([]media.File, len(wanted)), make([]error, len(wanted))
	var group errgroup.Group
	group.SetLimit(copiesAtOnce)
	for i, medium := range wanted {
		if file, copied := found[medium.URL]; copied {
			files[i] = file
		} else if why := refused[digest(medium.URL)]; why != "" {
			faults[i] = lasting{errors.New(why)}
		} else {
			group.Go(func() error {
				files[i], faults[i] = d.copyMedium(fetching, ctx, medium)
				return nil
			})
		}
	}
	_ = group.Wait()
	copies, absent := map[string]media.File{}, missing{}
	for i, medium := range wanted {
		if faults[i] != nil {
			absent.add(medium.URL, faults[i])
		} else {
			copies[medium.URL] = files[i]
		}
	}
	for _, address := range t.Unresolved {
		absent.show(address, errUnresolved)
	}
	return copies, absent, ctx.Err()
}

// copyMedium fails with [lasting] if the medium is not to be tried again. A sound, for which a link stands in, gets one mend's attempts.
func (d *delivery) copyMedium(fetching, storing context.Context, medium content.Medium) (file media.File, err error) {
	fetched, err := d.client.Media(fetching, medium.URL)
	if err == nil {
		file, err = d.sites.Media().Put(storing, medium.URL, bytes.NewReader(fetched.Data))
	}
	lastTry := medium.Kind == content.Audio && d.job.Payload.Mend && d.job.Last
	if err != nil && lastTry || isPermanent(err) || errors.Is(err, media.ErrTooLarge) || errors.Is(err, media.ErrType) {
		err = lasting{err}
	}
	return file, err
}

func addressesOf(all []content.Medium) []string {
	addresses := make([]string, len(all))
	for i, medium := range all {
		addresses[i] = medium.URL
	}
	return addresses
}

func (m *missing) add(address string, fault error) {
	m.show(address, fault)
	if _, lasts := errors.AsType[lasting](fault); !lasts {
		m.Passing = true
	} else if len(m.Refused) < maxRefused {
		if m.Refused == nil {
			m.Refused = map[string]string{}
		}
		m.Refused[digest(address)] = fmt.Sprintf("%.200v", fault)
	}
}

func (m *missing) show(address string, fault error) {
	m.Count++
	if len(m.Faults) < maxShownFaults {
		m.Faults = append(m.Faults, fmt.Sprintf("%.160s: %.200v", address, fault))
	}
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
		if err = d.publish(ctx, to); err != nil && errors.Is(s.hold(ctx, job, look), errStale) {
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
