package console

import (
	"encoding/csv"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
)

// exportColumns are headed by the messages "export.NAME".
var exportColumns = []string{
	"id", "status", "sku", "name", "amount", "received", "returned", "pay_with", "trade_no", "key", "input",
	"placed", "paid", "fulfilled", "needs_person", "reason",
}

// export streams the orders that the query chooses. It takes as long as the reader keeps reading.
func (s shop) export(c *call) error {
	f, err := c.orderFilter()
	if err != nil {
		return err
	}
	var sheet *csv.Writer
	control := http.NewResponseController(c.writer)
	for record, err := range s.orders.Export(c.request.Context(), f) {
		if sheet == nil {
			if err != nil {
				return err
			}
			sheet = c.beginExport()
		}
		if err != nil {
			c.console.Log.Warn("an export of orders stopped early", "error", err)
			panic(http.ErrAbortHandler) // so that the browser does not take part of a file for the whole
		}
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
		if sheet.Write(c.exportRow(record)) != nil {
			return nil //nolint:nilerr // the reader has gone
		}
	}
	if sheet == nil {
		sheet = c.beginExport()
	}
	sheet.Flush()
	return nil
}

func (c *call) beginExport() *csv.Writer {
	c.writer.Header().Set("Content-Type", "text/csv; charset=utf-8")
	c.writer.Header().Set("Content-Disposition", `attachment; filename="orders-`+c.now.In(c.zone).Format("20060102-150405")+`.csv"`)
	_, _ = c.writer.Write([]byte("\uFEFF")) // without it, Excel reads the file in the system's code page
	var heads []string
	for _, name := range exportColumns {
		heads = append(heads, c.t("export."+name, "Zone", c.zone.String()))
	}
	sheet := csv.NewWriter(c.writer)
	sheet.UseCRLF = true
	_ = sheet.Write(heads) // the next write reports it
	return sheet
}

func (c *call) exportRow(r order.Record) []string {
	var received, returned int64
	var trades []string
	for _, p := range r.Payments {
		received, returned, trades = received+p.Amount, returned+p.Refunded, append(trades, p.TradeNo)
	}
	when := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return c.clock(t)
	}
	needsPerson := ""
	if r.NeedsPerson {
		needsPerson = c.t("export.yes")
	}
	return []string{
		textCell(r.ID), c.t("order.status." + string(r.Status)), textCell(r.SKU), textCell(r.Name),
		pay.FormatYuan(r.Amount), pay.FormatYuan(received), pay.FormatYuan(returned),
		c.t("channel." + r.PayWith), textCell(strings.Join(trades, " ")), textCell(r.Key), textCell(string(r.Input)),
		when(r.CreatedAt), when(r.PaidAt), when(r.FulfilledAt), needsPerson, textCell(r.Reason),
	}
}

const formulaSign = `[=+\-@＝＋－＠]`

var (
	// notText begins what a spreadsheet would run, or read as an error or a truth.
	notText = regexp.MustCompile(`(?i)^(?:[\pZ"]*` + formulaSign + `|['#]|\pZ*\pC|\s*(?:true|false)\s*$)`)
	// figures is, if it has a digit, what one would read as a number, a date or a time.
	figures = regexp.MustCompile(`(?i)^(?:[\pN\pP\pS\pZ\pCet年月日时分秒]|[ap]m?|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)+$`)
	// innerFormula is one that begins a cell for a spreadsheet that splits at semicolons or tabs.
	innerFormula = regexp.MustCompile(`([;\t\r\n][\pZ\pC"]*)(` + formulaSign + `)`)
)

// textCell puts an apostrophe before whatever a spreadsheet would not leave as it is.
func textCell(text string) string {
	if notText.MatchString(text) || figures.MatchString(text) && strings.ContainsFunc(text, unicode.IsNumber) {
		text = "'" + text
	}
	return innerFormula.ReplaceAllString(text, "$1'$2")
}
