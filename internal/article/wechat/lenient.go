package wechat

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
)

// A scalar is the text of a JSON string, number or boolean: WeChat quotes the last two at will.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// number is 0 for anything but an integer.
func (s scalar) number() int64 {
	n, err := strconv.ParseInt(string(s), 10, 64)
	if err != nil {
		return 0
	}
	return n
}

func (s scalar) isSet() bool { return s == "1" || s == "true" }

// time reads Unix seconds, and takes 0 for no time.
func (s scalar) time() time.Time {
	if s.number() == 0 {
		return time.Time{}
	}
	return time.Unix(s.number(), 0)
}

// A list is a JSON array, which WeChat replaces by its element when it has just one.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		*l = make(list[T], 1)
		return json.Unmarshal(data, &(*l)[0])
	}
	return json.Unmarshal(data, (*[]T)(l))
}
