package main

import (
	"encoding/json"
	"strconv"
	"time"
)

// tracked is an event as the hand-written servers read it.
type tracked struct {
	Topic     string          `json:"topic"`
	UserID    string          `json:"user_id"`
	Timestamp int64           `json:"timestamp"`
	Params    json.RawMessage `json:"params"`
}

const eventUsers = 100_000

func trackedEvent(n int) tracked {
	return tracked{eventTopic, string(appendUser(nil, n)), time.Now().UnixMilli(), appendParams(make([]byte, 0, 128), n)}
}

// appendUser scatters the events over the users, and so over an index of them.
func appendUser(b []byte, n int) []byte {
	return strconv.AppendUint(b, 1_000_000+uint64(n)*0x9E3779B97F4A7C15>>32%eventUsers, 10)
}

func appendParams(b []byte, n int) []byte {
	b = strconv.AppendInt(append(b, `{"imageId":`...), int64(n), 10)
	b = strconv.AppendInt(append(b, `,"page":"/albums/spring/`...), int64(n%1000), 10)
	return append(b, `","referrer":"search","device":"phone","seconds":12.5}`...)
}

// body is a request. It is written by hand, since the callers share the cores with the server.
func (l eventLoad) body(first int) []byte {
	now := time.Now()
	open, end := "[", "]"
	idField, userField := `"id":"`, `"topic":"`+eventTopic+`","user_id":"`
	paramsField := `","timestamp":` + strconv.FormatInt(now.UnixMilli(), 10) + `,"params":`
	if l.segment {
		stamp := now.UTC().Format("2006-01-02T15:04:05.000Z")
		open, end = `{"writeKey":"`+writeKey+`","sentAt":"`+stamp+`","batch":[`, "]}"
		idField, userField = `"messageId":"`, `"type":"track","event":"Image Viewed","userId":"`
		paramsField = `","timestamp":"` + stamp + `","properties":`
	} else if l.size == 1 {
		open, end = "", ""
	}
	b := append(make([]byte, 0, 128+l.size*256), open...)
	for n := first; n < first+l.size; n++ {
		if n > first {
			b = append(b, ',')
		}
		if b = append(b, '{'); l.ids {
			b = append(append(append(b, idField...), orderKey(n)...), `",`...)
		}
		b = appendUser(append(b, userField...), n)
		b = append(appendParams(append(b, paramsField...), n), '}')
	}
	return append(b, end...)
}
