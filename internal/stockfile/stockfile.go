// Package stockfile reads items from files as people save them: JSON, text, CSV and xlsx.
//
// Where a guess could put a heading or a damaged code on sale, it stops with a
// [pawl.InvalidError] that names the line and the option that settles it. Any cell
// may be a secret, a header's too, so no error quotes one.
package stockfile

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/stock"
)

const (
	// MaxBytes is the size of the largest file.
	MaxBytes = 16 << 20
	// maxHeading is how many rows of titles and header are looked for.
	maxHeading = 20
	maxCells   = 2_000_000
	maxColumns = 100
)

// Format is a kind of file.
type Format string

// The formats.
const (
	JSON Format = "json"
	Text Format = "text"
	CSV  Format = "csv"
	XLSX Format = "xlsx"
)

// Options say what a file does not. All are optional.
type Options struct {
	// Name and ContentType are what came with the file. They suggest Format and Charset.
	Name, ContentType string

	Format  Format
	Charset string
	// Delimiter is "comma", "semicolon", "tab" or "pipe".
	Delimiter string
	Sheet     string
	// Skip is how many lines at the top are passed over.
	Skip int
	// Header says whether the first row after those names the columns.
	Header *bool
	// Columns are letters or names, of the columns that make up an item.
	Columns []string
	// AsIs accepts values that look like notes, or as if a spreadsheet had changed them.
	AsIs bool
}

// Parameters describes the options as [ParseOptions] names them.
var Parameters = []struct{ Name, Doc string }{
	{"format", "json, text, csv or xlsx. The default follows the Content-Type."},
	{"charset", "That of a file with no byte-order mark, such as gbk. The default is UTF-8."},
	{"delimiter", "comma, semicolon, tab or pipe."},
	{"sheet", "The sheet to read, by name or number."},
	{"skip", "How many lines at the top to pass over."},
	{"header", "true if the first row after those names the columns, false if it is an item."},
	{"columns", "The columns that make up an item, by letter or name: B,C."},
	{"as_is", "true to accept values that look like notes, or as if a spreadsheet had changed them."},
}

// ParseOptions reads [Parameters] from a query or a form.
func ParseOptions(get func(name string) string) (o Options, err error) {
	o = Options{Format: Format(get("format")), Charset: get("charset"), Delimiter: get("delimiter"), Sheet: get("sheet")}
	if text := get("columns"); text != "" {
		o.Columns = strings.Split(strings.ReplaceAll(text, "，", ","), ",")
	}
	if o.Skip, err = strconv.Atoi(cmp.Or(get("skip"), "0")); err != nil || o.Skip < 0 {
		return o, input.Invalid("skip", "must be a number of lines")
	}
	if o.AsIs, err = strconv.ParseBool(cmp.Or(get("as_is"), "false")); err != nil {
		return o, input.Invalid("as_is", "must be true or false")
	}
	if text := get("header"); text != "" {
		header, err := strconv.ParseBool(text)
		if o.Header = &header; err != nil {
			return o, input.Invalid("header", "must be true or false")
		}
	}
	return o, nil
}

// File is the items of a file.
type File struct {
	Secrets []string
	// Lines has the line or row of each secret, or in JSON its position, from 1.
	Lines []int
	// Ignored are the lines that have text and no item, such as a header.
	Ignored []int
	// Columns are the letters of those that were read from a table.
	Columns []string
}

func (f *File) add(line int, secret string) {
	f.Secrets, f.Lines = append(f.Secrets, secret), append(f.Lines, line)
}

// Read returns all of a file's items, or none and an error.
func Read(data []byte, o Options) (File, error) {
	if err := cmp.Or(o.check(), checkSize(data)); err != nil {
		return File{}, err
	}
	file, err := read(data, o)
	switch {
	case err != nil:
		return File{}, err
	case len(file.Secrets) == 0:
		return File{}, badFile("has no items")
	case len(file.Secrets) > stock.MaxImport:
		return File{}, tooManyItems()
	}
	return file, nil
}

func (o Options) check() error {
	if !slices.Contains([]Format{"", JSON, Text, CSV, XLSX}, o.Format) {
		return input.Invalid("format", "must be json, text, csv or xlsx")
	}
	if _, known := delimiters[o.Delimiter]; !known && o.Delimiter != "" {
		return input.Invalid("delimiter", "must be comma, semicolon, tab or pipe")
	}
	if len(o.Columns) > maxColumns {
		return input.Invalid("columns", "must name at most %d", maxColumns)
	}
	return nil
}

func checkSize(data []byte) error {
	if len(data) > MaxBytes {
		return badFile("is over the limit of %d MiB: split it", MaxBytes>>20)
	}
	return nil
}

func read(data []byte, o Options) (File, error) {
	mediaType, parameters, _ := mime.ParseMediaType(o.ContentType)
	suggested := cmp.Or(suggestions[ContentType(o.Name)], suggestions[mediaType])
	switch {
	case len(data) == 0:
		return File{}, nil
	case strings.HasPrefix(mediaType, "multipart/"):
		return File{}, badFile("must be the whole body, and not part of a form: with curl, use --data-binary @FILE")
	case bytes.HasPrefix(data, []byte("\xD0\xCF\x11\xE0")):
		return File{}, badFile("is an old .xls workbook, or has a password: save it as .xlsx with none")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")), cmp.Or(o.Format, suggested) == XLSX:
		rows, err := readWorkbook(data, o.Sheet)
		if err != nil {
			return File{}, err
		}
		return readTable(rows, o)
	}
	text, err := decode(data, cmp.Or(o.Charset, parameters["charset"]))
	if err != nil {
		return File{}, err
	}
	format := cmp.Or(o.Format, formatOf(text, suggested, o))
	if format != JSON && o.Format == "" && mediaType == formType && !strings.Contains(text, "\n") && text != "" {
		return File{}, badFile("has no line break, and curl -d removes them: use --data-binary, or say format=text if it is one item")
	}
	switch format {
	case JSON:
		return readJSON(text)
	case CSV:
		return readCSV(text, o)
	case Text:
		return readText(text, o)
	}
	return readUndeclared(text, o)
}

// formType is what curl sends unless it is told otherwise.
const formType = "application/x-www-form-urlencoded"

const workbookType = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

var (
	contentTypes = map[string]string{".json": "application/json", ".txt": "text/plain", ".csv": "text/csv", ".tsv": "text/csv", ".xlsx": workbookType}
	suggestions  = map[string]Format{
		"application/json": JSON, "text/plain": Text, workbookType: XLSX,
		"text/csv": CSV, "application/csv": CSV, "text/tab-separated-values": CSV,
	}
)

// ContentType returns that of a file with this name.
func ContentType(name string) string {
	return cmp.Or(contentTypes[strings.ToLower(filepath.Ext(name))], "application/octet-stream")
}

// formatOf corrects the labels that programs put on files unasked. It may leave the format open.
func formatOf(text string, suggested Format, o Options) Format {
	start := strings.TrimSpace(text)
	switch {
	case suggested == JSON, suggested == "" && strings.IndexAny(start, "{[") == 0, listOfItems.MatchString(start):
		return JSON
	case o.Delimiter != "", len(o.Columns) > 0, suggested == Text && isTabbed(text): // as Excel saves a .txt
		return CSV
	}
	return suggested
}

func badFile(format string, args ...any) error { return input.Invalid("the file", format, args...) }

func badLine(line int, format string, args ...any) error {
	return input.Invalid(fmt.Sprint("line ", line), format, args...)
}

func tooManyItems() error {
	return badFile("has over %d items, which is the limit: split it", stock.MaxImport)
}

func tooManyCells() error {
	return badFile("has over %d cells, which is the limit: split it, or delete unused rows and columns", maxCells)
}

func tooManyColumns(line int) error {
	return badLine(line, "has over %d columns, which is the limit: put each item in a row of its own", maxColumns)
}
