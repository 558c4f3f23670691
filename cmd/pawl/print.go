package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// table is rows of cells, which may hold anyone's text.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// field adds a name and its value, unless that is empty.
func (t *table) field(name, value string) {
	if value != "" {
		t.add(name, value)
	}
}

func (t table) print() {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range t {
		for i, cell := range row {
			row[i] = printable(cell)
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush()
	for line := range strings.Lines(text.String()) {
		fmt.Println(strings.TrimRight(line, " \n"))
	}
}

// printList prints a table that has a heading, or else what to do about its being empty.
func (t table) printList(empty string) {
	if len(t) == 1 {
		fmt.Fprintln(os.Stderr, empty)
	} else {
		t.print()
	}
}

// printable spells out what a terminal would act on, and not show.
func printable(text string) string {
	var safe strings.Builder
	for _, c := range text {
		if unicode.IsGraphic(c) {
			safe.WriteRune(c)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		}
	}
	return safe.String()
}

// encode writes a value that was read from JSON, with the control characters
// that JSON allows escaped too.
func encode(value any, indent string) string {
	var text, safe strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value)
	for _, c := range strings.TrimSpace(text.String()) {
		if unicode.IsControl(c) && c != '\n' {
			fmt.Fprintf(&safe, `\u%04x`, c)
		} else {
			safe.WriteRune(c)
		}
	}
	return safe.String()
}

func shorten(text string) string { return shortenTo(40, text) }

func shortenTo(most int, text string) string {
	if short := fmt.Sprintf("%.*s", most, text); short != text {
		return short + "…"
	}
	return text
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// number is empty for zero, which stands for "not set".
func number(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func countOfJobs(n int) string {
	if n == 1 {
		return "1 job"
	}
	return strconv.Itoa(n) + " jobs"
}
