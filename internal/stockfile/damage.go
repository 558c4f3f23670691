package stockfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pawl/pawl/stock"
)

const (
	// sheetDigits is how many digits of a number a spreadsheet keeps.
	sheetDigits = 15
	fetchAgain  = "take the codes from their source again, into cells formatted as text"
	orAsIs      = fetchAgain + ", or say as_is=true if it is right"
)

// flawOf says why a text cannot be an item, if it cannot.
func flawOf(secret string) string {
	if len(secret) > stock.MaxSecret {
		return fmt.Sprintf("is over the limit of %d bytes for an item", stock.MaxSecret)
	}
	if strings.ContainsFunc(secret, func(c rune) bool { return unicode.IsControl(c) && !strings.ContainsRune("\t\r\n", c) }) {
		return "has a control character: is this the right file, and the right charset?"
	}
	return ""
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// zeroFilled reports whether text is a number as a spreadsheet would have rounded it.
func zeroFilled(text string) bool {
	return len(text) > sheetDigits && isDigits(text) && text[0] != '0' && len(strings.TrimRight(text, "0")) <= sheetDigits
}

// mayBeRounded reports whether digits could have come from a spreadsheet or a
// floating-point number that was given others.
func mayBeRounded(digits string) bool {
	const floatDigits = 17
	number, _ := strconv.ParseFloat(digits, 64)
	return zeroFilled(digits) ||
		number >= 1<<53 && (len(strings.TrimRight(digits, "0")) <= floatDigits || strconv.FormatFloat(number, 'f', 0, 64) == digits)
}

const month = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`

// rewritten are the forms in which spreadsheets and scripts save what they took for something else.
var rewritten = []struct {
	form *regexp.Regexp
	flaw string
}{
	{regexp.MustCompile(`^\d(?:[.,]\d+)?[Ee]\+\d+$`), "is a number in the form 1.23E+17, which has lost digits: " + orAsIs},
	{regexp.MustCompile(`^(?:(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d|\d\d?/\d\d?/\d\d|\d\d?-` + month + `(?:-\d\d)?|` +
		month + `-\d\d|(?:\d{4}年)?\d\d?月(?:\d\d?日)?)(?:[ T]\d\d?:\d\d(?::\d\d)?)?$`), "is a date, as a spreadsheet makes of some codes: " + orAsIs},
	{regexp.MustCompile(`^\d+[.,]00?$|^\d{1,3}(?:,\d{3}){2,}$`), "is formatted as an amount, and may have lost zeros: " + orAsIs},
	{regexp.MustCompile(`^(?:#(?:N/A|REF!|NAME\?|VALUE!|DIV/0!|NUM!|NULL!)|NULL|null|NaN|N/A|None|\\N)$`), "stands for a missing value: delete it, or say as_is=true if it is right"},
	{regexp.MustCompile("^['`]\\d+$"), "has a quote before its digits, as some exports add: remove it, or say as_is=true if it is part of the code"},
}

// findDamage returns the first cell of a column that a spreadsheet seems to have changed, and how.
func findDamage(cells []cell) (at int, flaw string) {
	for i, c := range cells {
		for _, r := range rewritten {
			if r.form.MatchString(c.text) {
				return i, r.flaw
			}
		}
	}
	if at = findRounding(cells); at >= 0 {
		return at, fmt.Sprintf("has only zeros after its first %d digits, as a spreadsheet leaves a long number: %s", sheetDigits, orAsIs)
	}
	if at = findLostZeros(cells); at >= 0 {
		return at, "has fewer digits than the others, as if a spreadsheet had dropped its leading zeros: " + orAsIs
	}
	return -1, ""
}

// findRounding goes by all the long numbers, since any one may end in zeros by chance.
func findRounding(cells []cell) int {
	const beyondChance = 3
	zeros := 0
	for _, c := range cells {
		if c.kind == untypedCell && zeroFilled(c.text) {
			zeros += len(c.text) - sheetDigits
		} else if len(c.text) > sheetDigits && isDigits(c.text) {
			return -1
		}
	}
	if zeros < beyondChance {
		return -1
	}
	return slices.IndexFunc(cells, func(c cell) bool { return zeroFilled(c.text) })
}

// findLostZeros looks for a short number among digits that are otherwise of one length.
func findLostZeros(cells []cell) int {
	const shortestCode = 4
	longest, usual, zerosKept := 0, 0, false
	for _, c := range cells {
		if !isDigits(c.text) {
			return -1
		}
		if len(c.text) > longest {
			longest, usual = len(c.text), 0
		}
		if len(c.text) == longest {
			usual++
		}
		zerosKept = zerosKept || c.text[0] == '0'
	}
	if longest < shortestCode || 3*usual < 2*len(cells) || counts(cells) {
		return -1
	}
	return slices.IndexFunc(cells, func(c cell) bool {
		return len(c.text) < longest && (c.kind == numberCell || c.kind == untypedCell && !zerosKept)
	})
}
