package connect

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/system"
)

// Each reason is always worded the same, so that dead letters group by it.
const (
	reasonNotJSON  = "the message is not JSON in UTF-8"
	reasonTooLarge = "the message is larger than a payload's limit of 1 MiB"
	reasonConflict = "an earlier message had this id and other content; retry this one to take it in as well"
)

// badMessage is the payload of a dead letter: a message that could not be taken.
type badMessage struct {
	Reason   string `json:"reason"`
	ID       string `json:"id,omitempty"`
	Position string `json:"position,omitempty"`
	Group    string `json:"group,omitempty"`
	// Size and SHA256 are those of the whole body.
	Size      int    `json:"size"`
	SHA256    string `json:"sha256"`
	Truncated bool   `json:"truncated"`
	// The body is in one of these.
	Text  string `json:"body,omitempty"`
	Bytes []byte `json:"body_base64,omitempty"`
}

func (b *badMessage) encode() []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(b) // it has only strings and numbers
	return bytes.TrimSpace(text.Bytes())
}

// keep holds as much of body as a payload has room for, as text unless base64 holds more.
func (b *badMessage) keep(body []byte) {
	room := pawl.MaxPayload - len(b.encode()) - len(`,"body_base64":""`)
	kept := min(len(body), base64.StdEncoding.DecodedLen(room/4*4))
	text := wholeRunes(body, room)
	if b.Text = string(text); utf8.Valid(text) {
		// Escapes take room too, and each byte that is cut frees at least one.
		text = wholeRunes(text, len(text)-max(0, len(b.encode())-pawl.MaxPayload))
		if len(text) >= kept {
			b.Text, b.Truncated = string(text), len(text) < len(body)
			return
		}
	}
	b.Text, b.Bytes, b.Truncated = "", body[:kept], kept < len(body)
}

// wholeRunes cuts text to at most limit bytes, between characters.
func wholeRunes(text []byte, limit int) []byte {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:max(0, limit)]
}

// badRequest has a key that follows from its payload, so it can be a repeat but never a conflict.
func (in *Inbox) badRequest(a arrival, reason string) pawl.Request {
	bad := badMessage{
		Reason: reason, ID: legible(a.ID), Position: legible(a.Position), Group: legible(a.Key),
		Size: len(a.Body), SHA256: digest(a.Body),
	}
	key := digest(append(bad.encode(), a.jobKey...))
	bad.keep(a.Body)
	return pawl.Request{Queue: in.about.DeadQueue, Payload: bad.encode(), Key: key}
}

func (in *Inbox) reject(ctx context.Context, a arrival, reason string) error {
	_, err := in.hub.engine.Enqueue(ctx, in.badRequest(a, reason))
	if err == nil {
		in.refused.Add(1)
	}
	return err
}

// handleBad makes a dead letter of its job. Only a message whose id was taken
// can be let in, by a person who retries it.
func (in *Inbox) handleBad(ctx context.Context, job *pawl.Job[badMessage]) error {
	bad := job.Payload
	dead := pawl.Permanent(errors.New(bad.Reason))
	if bad.Reason != reasonConflict || bad.Truncated {
		return dead
	}
	past, err := in.hub.engine.Job(ctx, job.ID)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(past.Errors, func(f pawl.Failure) bool { return f.Error == bad.Reason }) {
		return dead
	}
	a := arrival{Message{Key: bad.Group, Body: append(bad.Bytes, bad.Text...)}, in.keyOf(Message{})}
	job.OnDone(func(ctx context.Context, tx *db.Tx) error {
		_, err := in.hub.engine.EnqueueTx(system.Allow(ctx), tx, in.appendRequests(nil, a)...)
		return err
	})
	return nil
}
