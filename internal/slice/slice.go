// Package slice has the two functions that the standard slices package lacks.
package slice

// Map returns what get gives for each item. The result is never nil.
func Map[T, U any](list []T, get func(T) U) []U {
	values := make([]U, len(list))
	for i, item := range list {
		values[i] = get(item)
	}
	return values
}

// Filter returns, in a new slice, the items that keep accepts, or nil if there are none.
func Filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
