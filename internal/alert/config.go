package alert

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/webhook"
)

// Destinations is the "alerts" section of the configuration.
type Destinations []Destination

// Destination has exactly one of its fields.
type Destination struct {
	DingTalk *Endpoint `json:"dingtalk"`
	Feishu   *Endpoint `json:"feishu"`
	WeCom    *Endpoint `json:"wecom"`
	Webhook  *Endpoint `json:"webhook"`
}

// Endpoint is one robot or webhook. Its URL is a credential.
type Endpoint struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
	// Keyword is put in every message, for a robot that is guarded by one.
	Keyword string `json:"keyword"`
	// Name is by default the type, and then "dingtalk-2" and so on.
	Name string `json:"name"`
	// Language is by default Chinese for a robot, and English for a webhook.
	Language Language `json:"language"`
	// Type is the field of [Destination] that held it.
	Type string `json:"-"`
}

const (
	typeDingTalk = "dingtalk"
	typeFeishu   = "feishu"
	typeWeCom    = "wecom"
	typeWebhook  = "webhook"
)

func (d Destination) endpoints() (given []Endpoint) {
	for name, e := range map[string]*Endpoint{typeDingTalk: d.DingTalk, typeFeishu: d.Feishu, typeWeCom: d.WeCom, typeWebhook: d.Webhook} {
		if e != nil {
			given = append(given, *e)
			given[len(given)-1].Type = name
		}
	}
	return given
}

// Endpoints returns the destinations with their defaults filled in.
func (all Destinations) Endpoints() (endpoints []Endpoint) {
	seen := map[string]int{}
	for _, d := range all {
		for _, e := range d.endpoints() {
			if e.Name == "" {
				e.Name = e.Type
				if seen[e.Type]++; seen[e.Type] > 1 {
					e.Name += "-" + strconv.Itoa(seen[e.Type])
				}
			}
			if e.Type == typeWebhook {
				e.Language = cmp.Or(e.Language, English)
			}
			e.Language = cmp.Or(e.Language, Chinese)
			endpoints = append(endpoints, e)
		}
	}
	return endpoints
}

// Check names what is wrong by its path in the file, and quotes no value.
func (all Destinations) Check() error {
	at := func(i int) string { return input.Field("alerts", strconv.Itoa(i)) }
	for i, d := range all {
		if len(d.endpoints()) != 1 {
			return input.Invalid(at(i), "must name one of dingtalk, feishu, wecom and webhook")
		}
	}
	endpoints := all.Endpoints()
	for i, e := range endpoints {
		err := e.check()
		for j, earlier := range endpoints[:i] {
			if earlier.Name == e.Name {
				err = cmp.Or(err, input.Invalid("name", "must differ from that of %s", at(j)))
			} else if earlier.URL == e.URL {
				err = cmp.Or(err, input.Invalid("url", "must differ from that of %s", at(j)))
			}
		}
		if err != nil {
			return input.Within(input.Field(at(i), e.Type), err)
		}
	}
	return nil
}

const maxLabel = 64

func (e Endpoint) check() error {
	switch {
	case webAddress(e.URL) == nil:
		return input.Invalid("url", "must be an http:// or https:// address with a host")
	case e.Language != English && e.Language != Chinese:
		return input.Invalid("language", "must be en or zh")
	case len(e.Name) > maxLabel:
		return input.Invalid("name", "must be at most %d characters", maxLabel)
	case len(e.Keyword) > maxLabel:
		return input.Invalid("keyword", "must be at most %d bytes", maxLabel)
	case e.Type == typeWeCom && e.Secret != "":
		return input.Invalid("secret", "must be left out: WeCom's robots take no signature")
	case e.Type == typeWebhook:
		if _, err := webhook.New(e.URL, e.Secret, 0); err != nil {
			field, reason, _ := strings.Cut(err.Error(), ": ")
			return input.Invalid(field, "%s", reason)
		}
	}
	return input.CheckName("name", e.Name)
}

// webAddress returns nil unless text is an http or https URL with a host.
func webAddress(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil
	}
	return u
}

// Rules is the "alerting" section of the configuration.
type Rules struct {
	// ConsoleURL is the address by which readers of alerts reach the main port.
	ConsoleURL string `json:"console_url"`
	// Behind is how long a ready job may wait before its queue is falling behind.
	Behind Patience `json:"behind"`
	// Queues has the queues that differ.
	Queues map[string]QueueRules `json:"queues"`
}

// QueueRules are the rules of one queue.
type QueueRules struct {
	Behind Patience `json:"behind"`
}

const defaultPatience = Patience(5 * time.Minute)

// Check is like [Destinations.Check].
func (r Rules) Check() error {
	const longest = 200
	if u := webAddress(r.ConsoleURL); r.ConsoleURL != "" && (u == nil || u.User != nil || strings.ContainsAny(r.ConsoleURL, "?# ") || len(r.ConsoleURL) > longest) {
		return input.Invalid("alerting.console_url", "must be an http:// or https:// address of at most %d bytes, with no user and no query", longest)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Queues)) {
		if err := input.CheckName(input.Field("alerting.queues", name), name); err != nil {
			return err
		}
	}
	return nil
}

// Patience is a length of time, or "never". Zero is unset.
type Patience time.Duration

const never = Patience(-1)

var errPatience = errors.New("must be a duration of at least 1s, such as 10m, or never")

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Patience) UnmarshalText(text []byte) error {
	if string(text) == "never" {
		*p = never
		return nil
	}
	var d pawl.Duration
	if d.UnmarshalText(text) != nil || time.Duration(d) < time.Second {
		return errPatience
	}
	*p = Patience(d)
	return nil
}
