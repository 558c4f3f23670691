package main

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/stockfile"
	"github.com/pawl/pawl/stock"
)

type poolsCommand struct {
	remoteFlags
	List   poolsList   `cmd:"" default:"withargs" help:"List pools. This is the default."`
	Import poolsImport `cmd:"" help:"Add the items in a JSON, text, CSV or xlsx file to a pool."`
	Set    poolsSet    `cmd:"" help:"Set when a pool is low."`
}

type poolsList struct{}

func (poolsList) Run(r *remote) error {
	return showAll(r, "/v1/pools", printPools)
}

func printPools(pools []stock.Pool) {
	rows := table{{"NAME", "FREE", "HELD", "SOLD", "RETIRED", "LOW BELOW", ""}}
	for _, p := range pools {
		warning := ""
		if p.Low {
			warning = "low"
		}
		rows.add(p.Name, fmt.Sprint(p.Free), fmt.Sprint(p.Held), fmt.Sprint(p.Sold), fmt.Sprint(p.Retired), fmt.Sprint(p.LowBelow), warning)
	}
	rows.printList("There are no pools. Make one with: pawl pools import POOL FILE")
}

type poolsSet struct {
	Pool     string `arg:"" help:"The pool's name."`
	LowBelow int64  `required:"" placeholder:"N" help:"The pool is low with fewer free items than this. With 0 it never is."`
}

func (c *poolsSet) Run(r *remote) error {
	return show(r, http.MethodPut, client.Path("pools", c.Pool), map[string]int64{"low_below": c.LowBelow},
		func(p stock.Pool) { printPools([]stock.Pool{p}) })
}

type poolsImport struct {
	Pool      string `arg:"" help:"The pool's name. A new one is made."`
	File      string `arg:"" help:"The file, or - for standard input."`
	Format    string `placeholder:"FORMAT" help:"json, text, csv or xlsx. The default follows the file's name."`
	Charset   string `placeholder:"NAME" help:"That of a file with no byte-order mark, such as gbk. The default is UTF-8."`
	Delimiter string `placeholder:"NAME" help:"comma, semicolon, tab or pipe."`
	Sheet     string `placeholder:"SHEET" help:"The sheet to read, by name or number."`
	Skip      int    `placeholder:"N" help:"How many lines at the top to pass over."`
	Header    *bool  `help:"The first row after those names the columns. With --header=false it is an item."`
	Columns   string `placeholder:"B,C" help:"The columns that make up an item, by letter or name."`
	AsIs      bool   `aliases:"as_is" help:"Accept values that look like notes, or as if a spreadsheet had changed them."`
}

func (c *poolsImport) Run(r *remote) error {
	data, err := c.read()
	if err != nil {
		return err
	}
	query := url.Values{
		"format": {c.Format}, "charset": {c.Charset}, "delimiter": {c.Delimiter}, "sheet": {c.Sheet},
		"skip": {number(c.Skip)}, "columns": {c.Columns}, "as_is": {strconv.FormatBool(c.AsIs)},
	}
	if c.Header != nil {
		query.Set("header", strconv.FormatBool(*c.Header))
	}
	file := client.File{Content: data, Type: stockfile.ContentType(c.File)}
	return show(r, http.MethodPost, client.Path("pools", c.Pool, "items")+"?"+query.Encode(), file, printImport)
}

// read stops just past the limit, which is enough for the server to refuse the file.
func (c *poolsImport) read() (_ []byte, err error) {
	file := os.Stdin
	if c.File != "-" {
		if file, err = os.Open(c.File); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	return io.ReadAll(io.LimitReader(file, stockfile.MaxBytes+1))
}

func printImport(result api.PoolImport) {
	const listed = 20
	rows := table{{"added", fmt.Sprintf("%d, so %s has %d free", result.Added, result.Name, result.Free)}}
	rows.field("from columns", strings.Join(result.Columns, ", "))
	if len(result.Ignored) > 0 {
		rows.add("ignored lines", strings.Trim(fmt.Sprint(result.Ignored), "[]"))
	}
	rows.field("repeats skipped", number(result.Repeated))
	for _, repeat := range result.Repeats[:min(len(result.Repeats), listed)] {
		where := fmt.Sprintf("is %s in %s", repeat.Status, repeat.Pool)
		if repeat.Pool == "" {
			where = fmt.Sprint("is the same as line ", repeat.SameAs)
		}
		rows.add(fmt.Sprint("  line ", repeat.Line), where)
	}
	if result.Repeated > listed {
		rows.add("  ...", "--json lists more")
	}
	rows.print()
}
