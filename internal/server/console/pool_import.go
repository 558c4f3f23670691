package console

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/internal/stockfile"
	"github.com/pawl/pawl/stock"
)

const (
	// maxUpload has room for the form around a file.
	maxUpload     = stockfile.MaxBytes + 64<<10
	importTimeout = 3 * time.Minute
)

// reading is the part of the import form that each answer replaces. The file and
// the pasted text stay in the browser, so that a question about them can be
// answered without their being kept here or sent back.
type reading struct {
	Report *stockfile.ImportReport
	// Problem is in the reader's language, and Detail in the words of the file's reader.
	Problem, Detail string
	values          url.Values
}

// importOption is one of [stockfile.Parameters]. Without Choices, it is typed.
type importOption struct {
	field
	Choices []string
	// Asked says that the problem names it.
	Asked bool
}

var importChoices = map[string][]string{
	"format": {"text", "csv", "xlsx", "json"}, "delimiter": {"comma", "semicolon", "tab", "pipe"}, "header": {"true", "false"}, "as_is": {"true"},
}

// Options returns either those that are asked about or answered, or the others.
func (r reading) Options(atIssue bool) (options []importOption) {
	for _, p := range stockfile.Parameters {
		option := importOption{form{prefix: "import", Values: r.values}.Field(p.Name), importChoices[p.Name], strings.Contains(r.Detail, " "+p.Name+"=")}
		if (option.Asked || option.Value != "") == atIssue {
			options = append(options, option)
		}
	}
	return options
}

func (s shop) importFile(c *call, p poolView) error {
	ctx, cancel := context.WithTimeout(c.request.Context(), importTimeout)
	defer cancel()
	control, deadline := http.NewResponseController(c.writer), time.Now().Add(importTimeout)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline.Add(writeTimeout))
	c.ctx = ctx

	var result reading
	file, err := c.readUpload()
	if err == nil {
		var report stockfile.ImportReport
		if report, err = file.Import(ctx, s.stock, p.Name); err == nil {
			result.Report = &report
			if report.Added > 0 {
				_ = c.operator().Record(ctx, operator.ImportItems, p.Name, nil)
			}
		}
	}
	if err != nil {
		if result, err = c.explainImport(err); err != nil {
			return err
		}
	}
	return c.showPart("pool", "reading", result)
}

// readUpload keeps the form in memory, since a temporary file would have the secrets in the clear.
func (c *call) readUpload() (stockfile.File, error) {
	c.request.Body = http.MaxBytesReader(c.writer, c.upload, maxUpload)
	if err := c.request.ParseMultipartForm(maxUpload); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return stockfile.File{}, c.invalid("file", "import.too_large")
		}
		return stockfile.File{}, errMalformed
	}
	options, err := stockfile.ParseOptions(c.field)
	if err != nil {
		return stockfile.File{}, err
	}
	pasted, files := c.field("items"), c.request.MultipartForm.File["file"]
	switch {
	case (pasted == "") == (len(files) == 0) || len(files) > 1:
		return stockfile.File{}, c.invalid("file", "import.one_source")
	case pasted != "":
		options.Charset = "" // the browser has decoded it
		return stockfile.Read([]byte(c.request.PostForm.Get("items")), options)
	}
	opened, err := files[0].Open()
	if err != nil {
		return stockfile.File{}, err
	}
	defer opened.Close()
	data, err := io.ReadAll(opened)
	if err != nil {
		return stockfile.File{}, err
	}
	options.Name = files[0].Filename
	return stockfile.Read(data, options)
}

var lineOfFault = regexp.MustCompile(`^line (\d+)`)

// explainImport words what was wrong with an upload, and makes the answer a 422. Any other error comes back as it is.
func (c *call) explainImport(err error) (reading, error) {
	r := reading{Problem: c.t("import.refused"), Detail: err.Error(), values: c.request.PostForm}
	if own, ok := errors.AsType[ownFault](err); ok {
		r.Problem, r.Detail = own.Reason, ""
	} else if invalid, ok := errors.AsType[*pawl.InvalidError](err); ok {
		if line := lineOfFault.FindStringSubmatch(invalid.Field); line != nil {
			r.Problem = c.t("import.refused.line", "Line", line[1])
		}
	} else if errors.Is(err, stock.ErrNoKey) {
		r.Problem, r.Detail = c.t("import.no_key"), ""
	} else if !errors.Is(err, input.ErrMalformed) {
		return r, err
	}
	c.status = http.StatusUnprocessableEntity
	return r, nil
}
