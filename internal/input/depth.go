package input

// maxDepth keeps one payload from making a whole claim or list unreadable to a parser.
const maxDepth = 1000

// CheckDepth refuses valid JSON that is nested too deeply.
func CheckDepth(field string, value []byte) error {
	if len(value) > 2*maxDepth && tooDeep(value) {
		return Invalid(field, "must be nested at most %d levels deep", maxDepth)
	}
	return nil
}

func tooDeep(value []byte) bool {
	depth, inString := 0, false
	for i := 0; i < len(value) && depth <= maxDepth; i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > maxDepth
}
