package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

func (r *report) writeMarkdown(w io.Writer) error {
	var out strings.Builder
	for _, su := range suites {
		if rows := slices.DeleteFunc(slices.Clone(r.Rows), func(r *row) bool { return r.Suite != su.name }); len(rows) > 0 {
			fmt.Fprintf(&out, "## %s\n\n", su.name)
			writeTable(&out, rows)
		}
	}
	s := r.Setup
	fmt.Fprintf(&out, "Each figure is a median, with the range in brackets. A lead above 1 means that the first contender is better.\n\n")
	fmt.Fprintf(&out, "- Command: `%s`\n", s.Command)
	fmt.Fprintf(&out, "- Settings: runs %d, time %s, payload %d B unless the scenario names one, workers %d, River's PostgreSQL pool %d\n",
		s.Runs, s.Time, s.Payload, s.Workers, s.RiverPool)
	fmt.Fprintf(&out, "- Machine: %s\n- Software: %s\n", s.Machine, strings.Join(s.Software, ", "))
	for _, srv := range s.Servers {
		fmt.Fprintf(&out, "- %s: %s\n", srv.Name, srv.Version)
	}
	for _, failure := range r.Failures {
		fmt.Fprintf(&out, "- **Failed**: %s\n", strings.ReplaceAll(failure, "\n", "; "))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func writeTable(out *strings.Builder, rows []*row) {
	var names []string
	for _, r := range rows {
		for _, e := range r.Entries {
			if !slices.Contains(names, e.Name) {
				names = append(names, e.Name)
			}
		}
	}
	line := func(cells []string) { out.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	head := append([]string{"Database", "Scenario", "Unit"}, names...)
	for _, name := range names[1:] {
		head = append(head, "lead over "+name)
	}
	line(head)
	out.WriteString("|---|---|---|" + strings.Repeat("--:|", len(head)-3) + "\n")
	for _, r := range rows {
		cells := []string{r.Database, strings.TrimPrefix(r.Scenario, r.Suite+"/"), r.Unit}
		for _, name := range names {
			cells = append(cells, valueCell(r.entry(name)))
		}
		for _, name := range names[1:] {
			cells = append(cells, leadCell(r.entry(name)))
		}
		line(cells)
	}
	out.WriteString("\n")
}

func valueCell(e *entry) string {
	switch {
	case e == nil:
		return ""
	case len(e.Values) == 0:
		return "failed"
	case len(e.Values) == 1:
		return number(e.Median)
	}
	return fmt.Sprintf("%s (%s–%s)", number(e.Median), number(slices.Min(e.Values)), number(slices.Max(e.Values)))
}

func leadCell(e *entry) string {
	if e == nil || e.Lead == 0 {
		return ""
	}
	return number(e.Lead) + "x"
}

func number(value float64) string {
	if value < 100 {
		return strconv.FormatFloat(value, 'f', 2, 64)
	}
	text := strconv.FormatFloat(value, 'f', 0, 64)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
