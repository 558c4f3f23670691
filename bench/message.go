package main

import (
	"crypto/rand"
	"strconv"
	"strings"
)

// message is every job's payload.
type message struct {
	N int `json:"n"`
	// The tag has River hash only the key, and not the whole payload.
	Key string `json:"key,omitempty" river:"unique"`
	Pad string `json:"pad"`
}

// Kind implements river.JobArgs.
func (message) Kind() string { return "bench" }

const (
	bareSize     = len(`{"n":,"pad":""}`)
	keySize      = len(`"key":"",`) + 26
	envelopeSize = bareSize + keySize // and so the least payload
)

// messages makes payloads of one size. Its text is random, so that a database
// cannot compress it away.
type messages string

func newMessages(size int) messages {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return messages(text.String()[:size])
}

func (m messages) plain(n int) message { return m.padded(message{N: n}, bareSize) }

func (m messages) keyed(n int) message {
	return m.padded(message{N: n, Key: rand.Text()[:26]}, envelopeSize)
}

func (m messages) batch(first, count int) []message {
	batch := make([]message, count)
	for i := range batch {
		batch[i] = m.plain(first + i)
	}
	return batch
}

func (m messages) padded(msg message, used int) message {
	msg.Pad = string(m[min(len(m), used+len(strconv.Itoa(msg.N))):])
	return msg
}
