package stockfile

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/pawl/pawl/stock"
)

// The library's streaming reader does not tell a number from digits kept as text,
// and stops at broken XML with no error. Its other reader takes memory for each
// empty cell before a used one. So this file makes a pass of its own over a sheet.

type cellType uint8

const (
	numberType cellType = iota
	// formulaType has a number for its result, or none.
	formulaType
	textType
	otherType
)

var cellTypes = map[string]cellType{"s": textType, "str": textType, "inlineStr": textType, "b": otherType, "d": otherType, "e": otherType}

// layout is the rows of a sheet that have values.
type layout struct {
	rows           []rowLayout
	formatsNumbers bool
	// sharedStrings is how many the workbook must have for these rows.
	sharedStrings int
}

type rowLayout struct {
	number int
	hidden bool
	types  []cellType
}

func part(book *excelize.File, name string) []byte {
	content, _ := book.Pkg.Load(name)
	data, _ := content.([]byte)
	return data
}

// sheetXML is empty if the workbook lacks the sheet's part.
func sheetXML(book *excelize.File, index int) []byte {
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	_ = xml.Unmarshal(part(book, "xl/_rels/workbook.xml.rels"), &links)
	for _, link := range links.All {
		if link.ID == book.WorkBook.Sheets.Sheet[index].ID {
			if name, absolute := strings.CutPrefix(link.Target, "/"); absolute {
				return part(book, name)
			}
			return part(book, path.Join("xl", link.Target))
		}
	}
	return nil
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// scanner is where a pass is in a sheet.
type scanner struct {
	layout
	row            rowLayout
	column, cells  int
	cellType       cellType
	styled, shared bool
}

func scanSheet(data []byte) (layout, error) {
	var s scanner
	for decoder := xml.NewDecoder(bytes.NewReader(data)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(data) > 0 {
			return s.layout, nil
		} else if err != nil {
			return layout{}, notAWorkbook()
		}
		switch token := token.(type) {
		case xml.StartElement:
			err = s.enter(token)
		case xml.CharData:
			if index, err := strconv.Atoi(string(token)); s.shared && err == nil {
				s.sharedStrings = max(s.sharedStrings, index+1)
			}
		case xml.EndElement:
			if token.Name.Local == "sheetData" {
				return s.layout, nil
			}
			if token.Name.Local == "row" && len(s.row.types) > 0 {
				s.rows = append(s.rows, s.row)
			}
		}
		switch {
		case err != nil:
			return layout{}, err
		case len(s.rows) > stock.MaxImport+maxHeading:
			return layout{}, tooManyItems()
		case s.cells > maxCells:
			return layout{}, tooManyCells()
		}
	}
}

func (s *scanner) enter(element xml.StartElement) (err error) {
	switch reference := attribute(element, "r"); element.Name.Local {
	case "row":
		number := s.row.number + 1
		if reference != "" {
			number, err = strconv.Atoi(reference)
		}
		if err != nil || number <= s.row.number || number > excelize.TotalRows {
			return notAWorkbook()
		}
		hidden, _ := strconv.ParseBool(attribute(element, "hidden"))
		s.row, s.column = rowLayout{number: number, hidden: hidden}, 0
	case "c":
		before := s.column
		if s.column++; reference != "" {
			s.column, _, err = excelize.CellNameToCoordinates(reference)
		}
		if s.cells++; err != nil || s.column <= before || s.row.number == 0 {
			return notAWorkbook()
		}
		style, stored := attribute(element, "s"), attribute(element, "t")
		s.cellType, s.styled, s.shared = cellTypes[stored], style != "" && style != "0", stored == "s"
	case "f", "v", "is":
		return s.noteValue(element.Name.Local == "f")
	}
	return nil
}

func (s *scanner) noteValue(formula bool) error {
	switch {
	case s.column == 0:
		return notAWorkbook()
	case s.column > maxColumns:
		return tooManyColumns(s.row.number)
	case formula && s.cellType == numberType:
		s.cellType = formulaType
	}
	for ; len(s.row.types) < s.column-1; s.cells++ {
		s.row.types = append(s.row.types, textType)
	}
	s.row.types = append(s.row.types[:s.column-1], s.cellType)
	s.formatsNumbers = s.formatsNumbers || s.styled && s.cellType <= formulaType
	return nil
}
