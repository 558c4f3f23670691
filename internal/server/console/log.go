package console

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/server/operator"
)

const logPath = "/console/log"

func (con *Console) logPages() {
	con.section(section{systemGroup, readers, "nav.log", logPath, "M2.5 8a5.5 5.5 0 1 0 1.7-4L2.5 5.7M2.5 2.7v3h3M8 5v3.2l2 1.3"})
	con.handle(readers, "GET "+logPath, listActions)
	con.handle(readers, "GET "+logPath+"/{id}", showProgress)
}

// linkActions has the log link the targets of some actions to their pages under a path.
func (con *Console) linkActions(path string, actions ...operator.Action) {
	for _, action := range actions {
		con.targets[action] = path + "/"
	}
}

type entryView struct {
	operator.Entry
	Who, What, TargetLink string
}

// actionName is the message "action.NAME", with _ for each space in the name.
func (c *call) actionName(e operator.Entry) string {
	if e.Filter != nil {
		return c.t("action.bulk." + remedyOf(e.Action, e.Filter.State))
	}
	if name, err := c.translate("action." + strings.ReplaceAll(string(e.Action), " ", "_")); err == nil {
		return name
	}
	return string(e.Action) // from a node that has more features
}

func (c *call) viewEntry(e operator.Entry) entryView {
	view := entryView{Entry: e, Who: e.By, What: c.actionName(e)}
	if e.By == operator.ConfigurationFile {
		view.Who = c.t("log.file")
	}
	if path := c.console.targets[e.Action]; path != "" && e.Target != "" {
		view.TargetLink = path + url.PathEscape(e.Target)
	}
	return view
}

type logPage struct {
	operator.Search
	Entries      []entryView
	Cursor, Next string
}

func listActions(c *call) error {
	page := logPage{Cursor: c.query.Get("cursor")}
	page.By, page.Target = strings.TrimSpace(c.query.Get("by")), strings.TrimSpace(c.query.Get("target"))
	page.Before, _ = strconv.ParseInt(page.Cursor, 10, 64)
	entries, err := c.console.Desk.Entries(c.ctx, page.Search, pageSize+1)
	if err != nil {
		return err
	}
	if len(entries) > pageSize {
		entries, page.Next = entries[:pageSize], strconv.FormatInt(entries[pageSize-1].ID, 10)
	}
	for _, e := range entries {
		page.Entries = append(page.Entries, c.viewEntry(e))
	}
	return c.show("log", page)
}

type progressPage struct {
	entryView
	// Rest lists the jobs that still match.
	Rest string
}

func showProgress(c *call) error {
	id, _ := strconv.ParseInt(c.path("id"), 10, 64)
	e, err := c.console.Desk.Entry(c.ctx, id)
	if err != nil {
		return err
	}
	if e.Filter == nil {
		return pawl.ErrNotFound
	}
	return c.show("progress", progressPage{c.viewEntry(e), filterLink(jobsPath, *e.Filter, "id", "")})
}
