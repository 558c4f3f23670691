package console

import (
	"encoding"
	"net/url"
	"strconv"
)

// form is what a user typed, or is offered, and what is wrong with it.
type form struct {
	// prefix begins the ids of the fields' messages.
	prefix string
	Values url.Values
	Fault  fault
}

// field is what the template "field" draws. Its label is the message
// "PREFIX.NAME", and its hint "PREFIX.NAME.hint".
type field struct{ Name, Message, Value, Fault string }

func (f form) Field(name string) field {
	shown := field{Name: name, Message: f.prefix + "." + name, Value: f.Values.Get(name)}
	if f.Fault.Field == name {
		shown.Fault = f.Fault.Text
	}
	return shown
}

func newForm(prefix string, pairs ...string) form {
	f := form{prefix: prefix, Values: url.Values{}}
	for i := 0; i < len(pairs); i += 2 {
		f.Values.Set(pairs[i], pairs[i+1])
	}
	return f
}

// refused returns the posted form with the fault that err names. Any other error comes back as it is.
func (c *call) refused(prefix string, err error) (form, error) {
	fault, err := c.faultOf(err)
	return form{prefix, c.request.PostForm, fault}, err
}

// The readers of fields leave their target alone if the field is empty.

func (c *call) readInt(name string, target *int) (err error) {
	if text := c.field(name); text != "" {
		if *target, err = strconv.Atoi(text); err != nil {
			return c.invalid(name, "form.whole_number")
		}
	}
	return nil
}

func (c *call) readText(name string, target encoding.TextUnmarshaler, complaint string) error {
	if text := c.field(name); text != "" && target.UnmarshalText([]byte(text)) != nil {
		return c.invalid(name, complaint)
	}
	return nil
}

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func checked(on bool) string {
	if on {
		return "on"
	}
	return ""
}

// question is what the page "confirm" asks before it posts to its own address.
// Message is its button, and begins the ids "MESSAGE.ask" and "MESSAGE.effect".
type question struct{ Message, Name, Back string }
