package stockfile

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/htmlindex"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pawl/pawl/internal/input"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode returns a file's text, with "\n" for each line's end.
func decode(data []byte, charset string) (string, error) {
	encoding, err := htmlindex.Get(cmp.Or(charset, "utf-8"))
	if err != nil {
		return "", input.Invalid("charset", "must be a name such as utf-8, gbk, big5, utf-16le or windows-1252")
	}
	data, _, err = transform.Bytes(textunicode.BOMOverride(encoding.NewDecoder()), data)
	if err != nil {
		return "", badFile("cannot be read as text")
	}
	text := lineEnds.Replace(string(data))
	// A decoder puts U+FFFD for what it cannot read, and UTF-16 read as anything else has NULs.
	if at := strings.IndexAny(text, "\uFFFD\x00"); at >= 0 {
		return "", badLine(lineAt(text, at), "is not text in the file's charset, which is UTF-8 unless declared: "+
			"say charset=gbk for a file from Chinese Excel (or big5, utf-16le, windows-1252...), or save it as UTF-8")
	}
	return text, nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// trim removes what cannot be seen from both ends.
func trim(text string) string {
	return strings.TrimFunc(text, func(c rune) bool { return unicode.IsSpace(c) || unicode.Is(unicode.Cf, c) || c == '\x1a' })
}

// readText takes each line as an item, commas and all.
func readText(text string, o Options) (File, error) {
	var rows sheet
	line := 0
	for content := range strings.Lines(text) {
		line++
		if err := rows.add(line, []cell{{text: content}}); err != nil {
			return File{}, err
		}
	}
	file, err := readTable(rows, o)
	file.Columns = nil
	return file, err
}

// readUndeclared reads what may be text or CSV, if that makes no difference or a header decides it.
func readUndeclared(text string, o Options) (File, error) {
	if !strings.ContainsAny(text, ",;\t\"") {
		return readText(text, o)
	}
	table, err := readCSV(text, o)
	if len(table.Ignored) > 0 || err != nil && headerDelimiter(text) != 0 {
		return table, err
	}
	if lines, other := readText(text, o); err == nil && other == nil && slices.Equal(lines.Secrets, table.Secrets) {
		return table, nil
	}
	return File{}, badFile("has commas, semicolons, tabs or quotes: say format=text if each whole line is an item, or format=csv if it is a table")
}

var (
	delimiters = map[string]rune{"comma": ',', "semicolon": ';', "tab": '\t', "pipe": '|'}
	// sepLine is how a file tells Excel its delimiter.
	sepLine = regexp.MustCompile(`^"?sep=([,;\t|])"?\n`)
)

func readCSV(text string, o Options) (_ File, err error) {
	delimiter := delimiters[o.Delimiter]
	if match := sepLine.FindStringSubmatch(text); match != nil {
		text, delimiter = text[len(match[0])-1:], cmp.Or(delimiter, rune(match[1][0]))
	}
	if delimiter == 0 {
		if delimiter, err = findDelimiter(text); err != nil {
			return File{}, err
		}
	}
	rows, err := parseCSV(text, delimiter)
	if err != nil {
		return File{}, err
	}
	return readTable(rows, o)
}

// guardedText is how exports keep Excel from taking digits for a number: ="007".
var guardedText = regexp.MustCompile(`(?m)(^|[,;\t|])="([^"\n]*)"`)

// parseCSV returns the rows before an error too.
func parseCSV(text string, delimiter rune) (rows sheet, err error) {
	if strings.Count(text, string(delimiter)) > maxCells {
		return nil, tooManyCells()
	}
	if strings.Contains(text, `="`) {
		text = guardedText.ReplaceAllString(text, `$1"=""$2"""`)
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	for {
		record, err := reader.Read()
		if err == io.EOF {
			return rows, nil
		}
		if failure, ok := errors.AsType[*csv.ParseError](err); ok {
			return rows, badLine(failure.StartLine, "has a quote that is stray or never closed: mend it, or say format=text if each whole line is an item")
		}
		cells := make([]cell, len(record))
		for i, field := range record {
			cells[i] = csvCell(field)
		}
		line, _ := reader.FieldPos(0)
		if err := rows.add(line, cells); err != nil {
			return rows, err
		}
	}
}

func csvCell(field string) cell {
	if len(field) > 2 && strings.HasPrefix(field, `="`) && strings.HasSuffix(field, `"`) {
		return cell{text: field[2 : len(field)-1], kind: textCell}
	}
	return cell{text: field}
}

// sample returns the first rows as they read with a delimiter.
func sample(text string, delimiter rune) sheet {
	if size := 64 << 10; len(text) > size {
		text = text[:size]
	}
	rows, _ := parseCSV(text, delimiter)
	return rows
}

// splits reports whether most rows have several values.
func (s sheet) splits() bool {
	several := 0
	for _, r := range s {
		if len(r.values()) > 1 {
			several++
		}
	}
	return several > 0 && 2*several >= len(s)
}

func isTabbed(text string) bool { return sample(text, '\t').splits() }

// usualDelimiters are those that need not be named.
var usualDelimiters = []rune{',', ';', '\t'}

// headerDelimiter returns the one that gives a header of several columns, or 0.
func headerDelimiter(text string) rune {
	for _, delimiter := range usualDelimiters {
		rows := sample(text, delimiter)
		if at := rows.findHeader(nil); at >= 0 && len(rows[at].cells) > 1 {
			return delimiter
		}
	}
	return 0
}

// findDelimiter goes by the header, or else by what splits most rows.
func findDelimiter(text string) (rune, error) {
	if delimiter := headerDelimiter(text); delimiter != 0 {
		return delimiter, nil
	}
	var splitting []rune
	for _, delimiter := range usualDelimiters {
		rows := sample(text, delimiter)
		if rows.findHeader(nil) >= 0 { // of one column
			return ',', nil
		}
		// Some exports put a tab after each number, to keep Excel from rounding it.
		if padding := delimiter == '\t' && strings.Contains(text, "\t,"); rows.splits() && !padding {
			splitting = append(splitting, delimiter)
		}
	}
	if len(splitting) > 1 {
		return 0, badFile("can be split into columns in two ways: say delimiter=comma, semicolon or tab, or format=text if each whole line is an item")
	}
	return append(splitting, ',')[0], nil
}
