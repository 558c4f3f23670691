package intake

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/input"
)

// PublicPrefix begins the id of each event that came by a write key, and of no
// other, so that strangers cannot use up the ids of trusted events.
const PublicPrefix = "segment:"

var errNotObject = errors.New("an event must be a JSON object")

// Options say how to read a body.
type Options struct {
	// Lines says that the body is JSON Lines. Otherwise its shape decides.
	Lines bool
	// Permit, if set, returns why the sender may not use a topic.
	Permit func(topic string) error
}

// Read adds to batch the events of a body: one, an array or JSON Lines. Its
// error, which refuses the whole body, is [input.ErrMalformed], [ErrTooLarge] or the batch's own.
func Read(body []byte, options Options, batch *Batch) error {
	body = input.TrimBOM(body)
	r := reader{scanner: scan(body), Options: options, batch: batch}
	defer r.close()
	if options.Lines {
		_, err := r.lines(body)
		return err
	}
	if r.at('[') {
		if err := r.each(']', r.element); err != nil {
			return err
		}
		return r.end()
	}
	var only fields
	broken := r.whole(&only)
	if broken == nil {
		return r.add(&only)
	}
	found, err := r.lines(body)
	if !found { // it was not meant as lines
		return broken
	}
	return err
}

type reader struct {
	*scanner
	Options
	batch *Batch
	// topic is the last one that was permitted, and topicJSON how it was written.
	topic     string
	topicJSON []byte
}

func (r *reader) element() error {
	var f fields
	if err := r.next(&f); err != nil {
		return err
	}
	return r.add(&f)
}

// lines reports whether any of them is an object.
func (r *reader) lines(body []byte) (found bool, err error) {
	for line := range bytes.Lines(body) {
		if line = TrimLine(line); len(line) == 0 {
			continue
		}
		var f fields
		r.reset(line)
		if err := r.whole(&f); err != nil {
			f.wrong = err
		} else if f.object {
			found = true
		}
		if err := r.add(&f); err != nil {
			return found, err
		}
	}
	return found, nil
}

// TrimLine returns nothing for a line that is blank, and so is no event. Any line
// may have a byte-order mark, since files get joined.
func TrimLine(line []byte) []byte {
	return bytes.TrimRight(bytes.TrimLeft(line, "\uFEFF"), space)
}

// whole reads an event that is all of the scanner's text.
func (r *reader) whole(f *fields) error {
	if err := r.next(f); err != nil {
		return err
	}
	return r.end()
}

func (r *reader) next(f *fields) error {
	if f.object = r.at('{'); f.object {
		return r.members(f.set)
	}
	f.wrong = errNotObject
	_, err := r.value()
	return err
}

// fields are the values of an event, as JSON.
type fields struct {
	id, topic, userID, timestamp, params []byte

	// The names of other fields, which may be meant as the optional ones.
	likeID, likeUserID, likeTimestamp []byte

	object bool
	wrong  error
}

// noteUnknown passes over a field, but remembers one that looks like a slip.
func (f *fields) noteUnknown(name []byte) {
	switch strings.ReplaceAll(strings.ToLower(string(name[:min(len(name), 16)])), "_", "") {
	case "id":
		f.likeID = name
	case "userid", "user", "uid":
		f.likeUserID = name
	case "timestamp", "time":
		f.likeTimestamp = name
	}
}

// slip refuses an event that would silently lose a field for the way that it is spelled.
func slip(field string, value, like []byte) error {
	if value != nil || like == nil {
		return nil
	}
	return fmt.Errorf("%.40q is unknown: the field is named %s", like, field)
}

func (f *fields) set(m member) {
	var field *[]byte
	name := m.name()
	switch string(name) {
	case "id":
		field = &f.id
	case "topic", "eventTopic":
		field = &f.topic
	case "user_id", "userId":
		field = &f.userID
	case "timestamp":
		field = &f.timestamp
	case "params", "eventParams":
		field = &f.params
	}
	switch {
	case f.wrong != nil || absent(m.value):
	case field == nil:
		f.noteUnknown(name)
	case *field != nil && !bytes.Equal(*field, m.value):
		f.wrong = fmt.Errorf("%s is given twice, with different values", name)
	default:
		*field = m.value
	}
}

func (r *reader) add(f *fields) error {
	wrong := cmp.Or(f.wrong, slip("id", f.id, f.likeID), slip("user_id", f.userID, f.likeUserID), slip("timestamp", f.timestamp, f.likeTimestamp))
	if wrong != nil {
		return r.batch.add(event.Event{}, 0, wrong)
	}
	var e event.Event
	var errs [5]error
	e.Topic, errs[0] = r.topicOf(f.topic)
	e.ID, errs[1] = identifier("id", f.id)
	e.UserID, errs[2] = identifier("user_id", f.userID)
	e.Time, errs[3] = moment("timestamp", f.timestamp)
	built := len(e.ID) + len(e.UserID)
	if e.Params = f.params; isString(f.params) {
		e.Params, errs[4] = unquote("params", f.params)
		built += len(e.Params)
	}
	if strings.HasPrefix(e.ID, PublicPrefix) {
		errs[1] = input.Invalid("id", "must not begin with %q: such ids belong to write keys", PublicPrefix)
	}
	return r.batch.add(e, built, cmp.Or(errs[:]...))
}

func (r *reader) topicOf(value []byte) (string, error) {
	if r.topicJSON != nil && bytes.Equal(value, r.topicJSON) {
		return r.topic, nil
	}
	topic, err := identifier("topic", value)
	switch {
	case err != nil:
		return "", err
	case topic == "":
		return "", input.Invalid("topic", "is required")
	case isNumber(value) && strings.Trim(topic, "0123456789") != "":
		return "", input.Invalid("topic", "must be a name or a whole number")
	case r.Permit != nil:
		if err := r.Permit(topic); err != nil {
			return "", err
		}
	}
	r.topic, r.topicJSON = topic, value
	return topic, nil
}
