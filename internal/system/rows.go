package system

import "strings"

// RowKey begins the key of a job that holds only a reference to a row of a
// user's table. The source's name and a slash follow.
const RowKey = Prefix + "row/"

// SourceOf returns the table source that a job's key names, if it names one.
func SourceOf(key string) (source string, ok bool) {
	rest, ok := strings.CutPrefix(key, RowKey)
	if ok {
		source, _, _ = strings.Cut(rest, "/")
	}
	return source, ok
}
