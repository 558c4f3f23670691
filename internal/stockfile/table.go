package stockfile

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/stock"
)

// joiner stands between the columns of an item, so that a line of CSV is the same item as that line of text.
const joiner = ","

type cellKind uint8

const (
	// untypedCell is from a text file, which a spreadsheet may have rewritten.
	untypedCell cellKind = iota
	textCell
	numberCell
)

type cell struct {
	text string
	kind cellKind
	// flaw says why the cell cannot be part of an item, if it cannot.
	flaw string
}

func (c cell) empty() bool { return c.text == "" && c.flaw == "" }

type row struct {
	line int
	// cells do not end with an empty one.
	cells []cell
}

func (r row) at(column int) cell {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return cell{}
}

// values leaves out the empty cells.
func (r row) values() (values []string) {
	for _, c := range r.cells {
		if c.text != "" {
			values = append(values, c.text)
		}
	}
	return values
}

// sheet is the rows of a file that are not blank.
type sheet []row

func (s *sheet) add(line int, cells []cell) error {
	width := 0
	for i := range cells {
		if cells[i].text = trim(cells[i].text); !cells[i].empty() {
			width = i + 1
		}
	}
	switch {
	case width > maxColumns:
		return tooManyColumns(line)
	case width > 0 && len(*s) == stock.MaxImport+maxHeading:
		return tooManyItems()
	case width > 0:
		*s = append(*s, row{line, cells[:width]})
	}
	return nil
}

func (s sheet) column(i int) []cell {
	cells := make([]cell, len(s))
	for n, r := range s {
		cells[n] = r.at(i)
	}
	return cells
}

// usedColumns are those in which any row has a value.
func (s sheet) usedColumns() (used []int) {
	for i := range maxColumns {
		if slices.ContainsFunc(s, func(r row) bool { return !r.at(i).empty() }) {
			used = append(used, i)
		}
	}
	return used
}

func letter(column int) string {
	name, _ := excelize.ColumnNumberToName(column + 1)
	return name
}

func letters(columns []int) (names []string) {
	for _, column := range columns {
		names = append(names, letter(column))
	}
	return names
}

func readTable(rows sheet, o Options) (file File, err error) {
	header, body, err := rows.splitHeading(o)
	if err != nil || len(body) == 0 {
		return File{}, err
	}
	columns, err := chooseColumns(header, body, o)
	if err != nil {
		return File{}, err
	}
	var items sheet
	for i, r := range rows {
		item := row{r.line, make([]cell, len(columns))}
		for n, column := range columns {
			item.cells[n] = r.at(column)
		}
		if i < len(rows)-len(body) || r.repeats(header) || !slices.ContainsFunc(item.cells, func(c cell) bool { return !c.empty() }) {
			file.Ignored = append(file.Ignored, r.line)
		} else {
			items = append(items, item)
		}
	}
	if err := cmp.Or(items.checkForNotes(len(header.cells) > 0, o), items.checkCells(columns, o)); err != nil {
		return File{}, err
	}
	for _, item := range items {
		secret := strings.Join(item.values(), joiner)
		if flaw := flawOf(secret); flaw != "" {
			return File{}, badLine(item.line, "%s", flaw)
		}
		file.add(item.line, secret)
	}
	file.Columns = letters(columns)
	return file, nil
}

// checkCells is for rows that have only the cells of the given columns.
func (s sheet) checkCells(columns []int, o Options) error {
	for n, column := range columns {
		cells := s.column(n)
		at, flaw := slices.IndexFunc(cells, func(c cell) bool { return c.flaw != "" || c.text == "" }), ""
		if at >= 0 {
			flaw = cmp.Or(cells[at].flaw, "is empty, so the item would lack a part: fill it, choose other columns, or say format=text if each whole line is an item")
		} else if !o.AsIs {
			at, flaw = findDamage(cells)
		}
		if flaw != "" && len(columns) == 1 && column == 0 {
			return badLine(s[at].line, "%s", flaw)
		} else if flaw != "" {
			return input.Invalid("line "+strconv.Itoa(s[at].line)+", column "+letter(column), "%s", flaw)
		}
	}
	return nil
}

// chooseColumns returns those that make up an item. header has no cells if there is none.
func chooseColumns(header row, body sheet, o Options) ([]int, error) {
	used := body.usedColumns()
	if len(o.Columns) > 0 {
		return namedColumns(o.Columns, header, used)
	}
	const ask = "say which make up an item, as in columns=%s, or format=text if each whole line is one"
	all := strings.Join(letters(used), ",")
	if len(header.cells) == 0 {
		if len(used) > 2 || len(used) == 2 && slices.ContainsFunc(used, func(i int) bool { return !couldBeCodes(body.column(i)) }) {
			return nil, badFile("has %d columns and no header that Pawl knows: "+ask, len(used), all)
		}
		return used, nil
	}
	var chosen []int
	alone := len(used) == 1 && len(header.values()) == 1
	for _, i := range used {
		switch role := roleOf(header.at(i).text); {
		case role == secretRole, alone && (role == unknownRole || role == openRole && !counts(body.column(i))):
			chosen = append(chosen, i)
		case role == mixedRole:
			return nil, badLine(header.line, "names columns that are not all part of an item: say format=csv, or skip=%d if each whole line is one", header.line)
		case role != asideRole && !counts(body.column(i)):
			return nil, badLine(header.line, "is taken for a header, and does not tell whether buyers should get column %s: "+
				"say which make up an item, as in columns=%s, or header=false if it is no header", letter(i), all)
		}
	}
	for i, name := range header.cells {
		if roleOf(name.text) == secretRole && !slices.Contains(used, i) {
			return nil, badLine(header.line, "names column %s, which is empty: "+ask, letter(i), all)
		}
	}
	if len(chosen) == 0 {
		return nil, badLine(header.line, "is taken for a header, and names no column of codes: "+ask, all)
	}
	// The same card is then the same item, whichever way round a file has its columns.
	var names, passwords []int
	for _, i := range chosen {
		if passwordName.MatchString(plainName(header.at(i).text)) {
			passwords = append(passwords, i)
		} else {
			names = append(names, i)
		}
	}
	return append(names, passwords...), nil
}

// couldBeCodes is false for a column of row numbers, prices or remarks.
func couldBeCodes(cells []cell) bool {
	distinct := map[string]bool{}
	for _, c := range cells {
		distinct[c.text] = true
	}
	notAmount := func(c cell) bool { return c.text != "" && !amount.MatchString(c.text) }
	return !counts(cells) && 2*len(distinct) > len(cells) && slices.ContainsFunc(cells, notAmount)
}

// amount is a number with a currency or a fraction, or one too short for a PIN.
var amount = regexp.MustCompile(`^(?:[1-9]\d{0,2}|1?[1-9]000|\d+[.,]\d\d?|\p{Sc} ?[\d.,]+|[\d.,]+ ?[\p{Sc}元])$`)

func namedColumns(names []string, header row, used []int) (columns []int, _ error) {
	for n, name := range names {
		i := slices.IndexFunc(header.cells, func(c cell) bool { return sameName(c.text, name) })
		if number, err := excelize.ColumnNameToNumber(trim(name)); i < 0 && err == nil {
			i = number - 1
		}
		if !slices.Contains(used, i) || slices.Contains(columns, i) {
			return nil, input.Invalid("columns", "must name, once each, columns that have values (%s), and its entry %d does not", strings.Join(letters(used), ","), n+1)
		}
		columns = append(columns, i)
	}
	return columns, nil
}

// counts reports whether a column numbers its rows, from 0 or 1.
func counts(cells []cell) bool {
	next := 1
	if cells[0].text == "0" {
		next = 0
	}
	for _, c := range cells {
		if c.text == strconv.Itoa(next) {
			next++
		} else if isDigits(c.text) {
			return false
		}
	}
	return 2*next > len(cells)+1
}
