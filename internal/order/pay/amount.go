package pay

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

// MaxAmount is the largest payment: 100 million yuan.
const MaxAmount = 100_000_000_00

var yuan = regexp.MustCompile(`^(\d{1,15})(?:\.(\d{1,2})0*)?$`)

// ParseYuan reads decimal text, such as 20 or 0.10, as fen. It never rounds.
func ParseYuan(text string) (int64, error) {
	parts := yuan.FindStringSubmatch(text)
	if parts == nil {
		return 0, errors.New("not an amount in yuan with at most two decimals")
	}
	return strconv.ParseInt(parts[1]+(parts[2] + "00")[:2], 10, 64)
}

// FormatYuan writes an amount that is not negative with two decimals.
func FormatYuan(fen int64) string { return fmt.Sprintf("%d.%02d", fen/100, fen%100) }
