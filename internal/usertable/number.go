package usertable

import (
	"regexp"
	"strconv"
	"strings"
)

var numberText = regexp.MustCompile(`^(-?)(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([-+]?\d{1,3}))?$`)

// decimal is a number, exactly: digits times 10 to the power of exponent.
// digits neither begins nor ends with 0, so equal numbers are equal structs.
type decimal struct {
	sign, digits string
	exponent     int
}

// parseDecimal reads a number as JSON writes it.
func parseDecimal(text string) (decimal, bool) {
	parts := numberText.FindStringSubmatch(text)
	if parts == nil {
		return decimal{}, false
	}
	all := strings.TrimLeft(parts[2]+parts[3], "0")
	digits := strings.TrimRight(all, "0")
	if digits == "" {
		return decimal{}, true
	}
	exponent, _ := strconv.Atoi(parts[4]) // 0 if there is none
	return decimal{parts[1], digits, exponent - len(parts[3]) + len(all) - len(digits)}, true
}

// fits reports whether DECIMAL(precision, scale) holds the number unchanged.
func (d decimal) fits(precision, scale int) bool {
	return d.digits == "" || -d.exponent <= scale && len(d.digits)+d.exponent <= precision-scale
}

// String has no exponent, which MySQL would take for the mark of a float.
func (d decimal) String() string {
	switch whole := len(d.digits) + d.exponent; {
	case d.digits == "":
		return "0"
	case d.exponent >= 0:
		return d.sign + d.digits + strings.Repeat("0", d.exponent)
	case whole > 0:
		return d.sign + d.digits[:whole] + "." + d.digits[whole:]
	default:
		return d.sign + "0." + strings.Repeat("0", -whole) + d.digits
	}
}

// asFloat returns the nearest float of this many bits, and reports whether
// that reads back as the same number.
func (d decimal) asFloat(bits int) (nearest float64, same bool) {
	nearest, _ = strconv.ParseFloat(d.String(), bits) // infinite if it is too large
	back, ok := parseDecimal(strconv.FormatFloat(nearest, 'e', -1, bits))
	return nearest, ok && back == d
}

// plainInteger reads the commonest numbers quickly: those that an int64 writes in the same way.
func plainInteger(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	var room [20]byte
	return n, err == nil && string(strconv.AppendInt(room[:0], n, 10)) == text
}
