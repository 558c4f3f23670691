package stockfile

import (
	"archive/zip"
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/pawl/pawl/internal/input"
)

// maxInflated is how large a workbook's parts may be together.
const maxInflated = 64 << 20

// notAWorkbook stands for every error of the library's, which may quote a cell.
func notAWorkbook() error { return badFile("is not an .xlsx workbook, or is damaged: save it again") }

func readWorkbook(data []byte, wanted string) (sheet, error) {
	if err := checkArchive(data); err != nil {
		return nil, err
	}
	// With a lower limit for XML, the library would put the secrets in temporary files.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxInflated, UnzipXMLSizeLimit: maxInflated})
	if err != nil {
		return nil, notAWorkbook()
	}
	defer book.Close()
	names := book.GetSheetList()
	if len(names) == 0 {
		return nil, notAWorkbook()
	}
	if wanted != "" {
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
		if number, _ := strconv.Atoi(wanted); at < 0 {
			at = number - 1
		}
		if at < 0 || at >= len(names) {
			return nil, input.Invalid("sheet", "must be a sheet's name, or a number from 1 to %d", len(names))
		}
		return readSheet(book, at)
	}
	return readOnlySheet(book)
}

func checkArchive(data []byte) error {
	const maxParts = 1000
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil || len(archive.File) > maxParts {
		return notAWorkbook()
	}
	room := uint64(maxInflated)
	for _, part := range archive.File {
		if part.UncompressedSize64 > room {
			return badFile("unpacks to over %d MiB, which is the limit: split it, or save it as CSV", maxInflated>>20)
		}
		room -= part.UncompressedSize64
	}
	return nil
}

// readOnlySheet reads the one sheet that is shown and has anything in it.
func readOnlySheet(book *excelize.File) (sheet, error) {
	const maxSheets = 100
	sheets, only := book.WorkBook.Sheets.Sheet, -1
	if len(sheets) > maxSheets {
		return nil, badFile("has over %d sheets: say which to read, as in sheet=1", maxSheets)
	}
	for i, s := range sheets {
		if s.State != "" && s.State != "visible" || !anyValue.Match(sheetXML(book, i)) {
			continue
		}
		if only >= 0 {
			return nil, badFile("has values in sheets %d and %d: say which to read, as in sheet=%[1]d", only+1, i+1)
		}
		only = i
	}
	if only < 0 {
		return nil, nil
	}
	return readSheet(book, only)
}

var anyValue = regexp.MustCompile(`<(\w+:)?(v|is|f)[ >]`)

func readSheet(book *excelize.File, index int) (rows sheet, _ error) {
	layout, err := scanSheet(sheetXML(book, index))
	if err != nil {
		return nil, err
	}
	name := book.GetSheetName(index)
	stored, err := book.GetRows(name, excelize.Options{RawCellValue: true})
	shown := stored
	if err == nil && layout.formatsNumbers {
		shown, err = book.GetRows(name)
	}
	if err != nil || layout.sharedStrings > 0 && (book.SharedStrings == nil || len(book.SharedStrings.SI) < layout.sharedStrings) {
		return nil, notAWorkbook()
	}
	for _, r := range layout.rows {
		cells := make([]cell, len(r.types))
		for i, t := range r.types {
			cells[i] = t.cell(valueAt(stored, r.number, i), valueAt(shown, r.number, i))
			if r.hidden && cells[i].text != "" { // as a filter hides the codes that are used
				cells[i].flaw = "is in a hidden row: show the row if it is for sale, and otherwise delete it"
			}
		}
		if err := rows.add(r.number, cells); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func valueAt(values [][]string, rowNumber, column int) string {
	if rowNumber > len(values) || column >= len(values[rowNumber-1]) {
		return ""
	}
	return values[rowNumber-1][column]
}

const isDateOrAmount = "is a date, an amount or a fraction, as a spreadsheet makes of some codes: " + fetchAgain

func (t cellType) cell(stored, shown string) cell {
	switch {
	case t == formulaType && stored == "":
		return cell{flaw: "is a formula with no saved result: open the file in a spreadsheet, and save it"}
	case t == otherType:
		return cell{text: stored, flaw: "is a date, a truth value or a formula's error: " + fetchAgain}
	case t == textType || stored == "":
		return cell{text: stored, kind: textCell}
	}
	digits := stored
	if number, err := strconv.ParseFloat(stored, 64); err == nil && !isDigits(stored) { // as 1.23456789E+11 is
		digits = strconv.FormatFloat(number, 'f', -1, 64)
	}
	c := cell{text: digits, kind: numberCell}
	switch unpadded := strings.TrimLeft(digitGroups.Replace(shown), "0"); {
	case !isDigits(digits):
		c.flaw = isDateOrAmount
	case mayBeRounded(digits) || digits != stored && len(digits) > sheetDigits:
		c.flaw = "is a number of over 15 digits, of which a spreadsheet keeps only the first 15: " + fetchAgain
	case shown == stored, scientific.MatchString(shown), len(digits) > sheetDigits && !strings.HasPrefix(shown, "0"):
	case unpadded == strings.TrimLeft(digits, "0"): // a format such as 000000 or 0000-0000 is part of the code
		c.text = shown
	default:
		c.flaw = isDateOrAmount
	}
	return c
}

var (
	digitGroups = strings.NewReplacer(" ", "", "-", "")
	scientific  = regexp.MustCompile(`^[\d.]+E\+\d+$`)
)
