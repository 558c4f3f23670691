package stockfile

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

const firstSheet = "Sheet1"

// formatted is a number with a format.
type formatted struct {
	number any
	format string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func workbook(t *testing.T, rows [][]any, adjust ...func(*excelize.File) error) string {
	t.Helper()
	book := excelize.NewFile()
	for i, values := range rows {
		for j, value := range values {
			name := fmt.Sprint(letter(j), i+1)
			if f, ok := value.(formatted); ok {
				style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &f.format})
				must(t, err)
				must(t, book.SetCellStyle(firstSheet, name, name, style))
				value = f.number
			}
			must(t, book.SetCellValue(firstSheet, name, value))
		}
	}
	for _, change := range adjust {
		must(t, change(book))
	}
	data, err := book.WriteToBuffer()
	must(t, err)
	return data.String()
}

// withRows is a workbook whose sheet has this XML for its rows.
func withRows(t *testing.T, rows string) string {
	t.Helper()
	empty := workbook(t, nil)
	from, err := zip.NewReader(strings.NewReader(empty), int64(len(empty)))
	must(t, err)
	var data bytes.Buffer
	to := zip.NewWriter(&data)
	for _, part := range from.File {
		if !strings.HasSuffix(part.Name, "sheet1.xml") {
			must(t, to.Copy(part))
			continue
		}
		w, err := to.Create(part.Name)
		must(t, err)
		_, err = io.WriteString(w, "<worksheet><sheetData>"+rows+"</sheetData></worksheet>")
		must(t, err)
	}
	must(t, to.Close())
	return data.String()
}

func TestWorkbookCells(t *testing.T) {
	t.Parallel()
	for want, value := range map[string]any{
		"007": "007", "6222020200112233000": "6222020200112233000", "123456789012345": 123456789012345,
		"004512": formatted{4512, "000000"}, "0012-3456": formatted{123456, "0000-0000"}, "4512": formatted{4512, "@"},
		"123456789012": formatted{123456789012, "0.00E+00"}, "1234567890123456789": 1234567890123456789,
		"001234567890123": formatted{1234567890123, "000000000000000"},
	} {
		expectItems(t, "unnamed", workbook(t, [][]any{{"Codes for March"}, {}, {"序号", "卡密"}, {1, value}}), want)
	}
	expectItems(t, "a.xlsx", withRows(t, `<row><c><v>1.23456789012E+11</v></c></row><row><c t="inlineStr"><is><t>007</t></is></c></row>`), "123456789012", "007")

	for flaw, values := range map[string][]any{
		"over 15 digits": {773112345678901000, 7731123456789010, formatted{773112345678901000, "0"}, 7.731123456789012e21},
		"a date":         {time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC), formatted{45293, "yyyymmdd"}, 7731.5, -7731, formatted{7731, "#,##0.00"}, true},
	} {
		for _, value := range values {
			expectRefusal(t, "a.xlsx", workbook(t, [][]any{{"code"}, {value}}), "line 2 ", flaw)
		}
	}
	expectRefusal(t, "a.xlsx", workbook(t, [][]any{{"007731"}, {7731}, {"007733"}}), "line 2 ", "leading zeros")
	expectRefusal(t, "a.xlsx", withRows(t, `<row r="4"><c r="A4"><v>7.73112345678901E+17</v></c></row>`), "line 4 ", "over 15 digits")
	expectRefusal(t, "a.xlsx", withRows(t, `<row><c t="e"><v>#REF!</v></c></row>`), "line 1 ", "error")
	expectRefusal(t, "a.xlsx", withRows(t, `<row><c><f>B1</f></c></row>`), "line 1 ", "no saved result")
}

func TestWorkbookSheetsAndRows(t *testing.T) {
	t.Parallel()
	codes := [][]any{{"ZQ1"}, {"ZQ2"}}
	another := func(book *excelize.File) error { _, err := book.NewSheet("More"); return err }
	filled := func(book *excelize.File) error { return book.SetCellValue("More", "A1", "ZQ3") }
	expectItems(t, "a.xlsx", workbook(t, codes, another), "ZQ1", "ZQ2")
	expectItems(t, "a.xlsx", workbook(t, nil, another, filled), "ZQ3")
	both := workbook(t, codes, another, filled)
	expectRefusal(t, "a.xlsx", both, "sheet=1")
	expectRefusal(t, "a.xlsx?sheet=3", both, "from 1 to 2")
	expectItems(t, "a.xlsx?sheet=2", both, "ZQ3")
	expectItems(t, "a.xlsx?sheet=more", both, "ZQ3")
	expectRefusal(t, "a.xlsx", workbook(t, codes, func(book *excelize.File) error { return book.SetRowVisible(firstSheet, 2, false) }), "line 2 ", "hidden")
}

func TestDamagedAndOversizedWorkbooks(t *testing.T) {
	t.Parallel()
	whole := workbook(t, [][]any{{"ZQ1"}})
	expectRefusal(t, "a.xlsx", whole[:len(whole)/2], "damaged")
	expectRefusal(t, "a.xlsx", withRows(t, `<row><c><v>1</v></c></row><row><c><v>ZQ</c></row>`), "damaged")
	expectRefusal(t, "a.xlsx", withRows(t, `<row r="2000000000"><c><v>1</v></c></row>`), "damaged")
	expectRefusal(t, "a.xlsx", withRows(t, `<row><c r="XFD1"><v>1</v></c></row>`), "100 columns")
	expectRefusal(t, "a.xlsx", withRows(t, `<row><c><v>1</v></c><c t="s"><v>99</v></c></row>`), "damaged")

	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/sharedStrings.xml", UncompressedSize64: maxInflated + 1})
	must(t, err)
	must(t, archive.Close())
	expectRefusal(t, "a.xlsx", data.String(), "64 MiB")
}
