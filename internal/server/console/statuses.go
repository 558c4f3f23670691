package console

import (
	"errors"
	"maps"
	"net/url"
	"slices"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/state"
)

const (
	statusesPath = "/console/statuses"
	auditPath    = "/console/audit"
	// recentAudits is how many entries a machine's page shows.
	recentAudits = 10
)

var statusGroup = group{"statuses", 20}

// machines are this node's, by name.
type machines map[string]*state.Machine

// ShowStatuses adds the pages for machines of statuses, and for their audit log.
func (con *Console) ShowStatuses(byName map[string]*state.Machine) {
	all := machines(byName)
	con.section(section{statusGroup, readers, "nav.statuses", statusesPath, "M2 13h4V9.5h4V6h4V2.5"})
	con.section(section{statusGroup, readers, "nav.audit", auditPath, "M4 2h8v12H4zM6.5 5.5h3M6.5 8h3M6.5 10.5h1.5"})
	con.handle(readers, "GET "+statusesPath, all.list)
	con.handle(readers, "GET "+statusesPath+"/{machine}", all.show)
	con.handle(readers, "GET "+auditPath, all.listAudit)
}

func (all machines) names() []string { return slices.Sorted(maps.Keys(all)) }

func machineLink(name string) string { return statusesPath + "/" + url.PathEscape(name) }

type statusCount struct {
	Status  string
	Records int64
}

type machineView struct {
	Name, Link string
	// Counts is in the machine's order, and empty if its table cannot be read.
	Counts      []statusCount
	Unknown     int64
	Partial     bool
	ParkedQueue string
	Parked      int64
	Dead        int64
}

func (c *call) viewMachine(m *state.Machine) (machineView, error) {
	view := machineView{Name: m.Name(), Link: machineLink(m.Name()), ParkedQueue: m.ParkedQueue()}
	// Its table may be in a database that is down, which is when the parked reports matter most.
	if counts, err := m.Counts(c.ctx); err != nil {
		c.console.Log.Warn("cannot count a machine's records", "machine", m.Name(), "error", err)
	} else {
		view.Unknown, view.Partial = counts.Unknown, counts.Partial
		for _, status := range m.Statuses() {
			view.Counts = append(view.Counts, statusCount{status, counts.ByStatus[status]})
		}
	}
	queue, err := c.engine().Queue(c.ctx, m.ParkedQueue())
	if err != nil {
		return view, err
	}
	jobs := queue.Counts
	view.Parked, view.Dead = jobs.Waiting+jobs.Blocked+jobs.Ready+jobs.Running, jobs.Dead
	return view, nil
}

func (all machines) list(c *call) error {
	var views []machineView
	for _, name := range all.names() {
		view, err := c.viewMachine(all[name])
		if err != nil {
			return err
		}
		views = append(views, view)
	}
	return c.show("statuses", views)
}

type auditView struct {
	state.AuditEntry
	// Link leads to the record, if this node has its machine.
	Link string
}

func (all machines) audit(c *call, filter state.AuditFilter, page pawl.Page) (views []auditView, next string, err error) {
	entries, next, err := state.Audit(c.ctx, c.engine(), filter, page)
	for _, entry := range entries {
		view := auditView{AuditEntry: entry}
		if all[entry.Machine] != nil {
			view.Link = link(machineLink(entry.Machine), "id", entry.ID)
		}
		views = append(views, view)
	}
	return views, next, err
}

type machinePage struct {
	machineView
	// ID is the one looked up, and Record is nil if it has none.
	ID           string
	Record       *state.Record
	Changes      []state.Change
	Cursor, Next string
	Audit        []auditView
}

func (all machines) show(c *call) (err error) {
	m := all[c.path("machine")]
	if m == nil {
		return pawl.ErrNotFound
	}
	// The id is not trimmed, since its spaces count.
	page := machinePage{machineView: machineView{Name: m.Name(), Link: machineLink(m.Name())}, ID: c.query.Get("id"), Cursor: c.query.Get("cursor")}
	if page.ID == "" {
		page.machineView, err = c.viewMachine(m)
	} else {
		err = page.lookUp(c, m)
	}
	if err != nil {
		return err
	}
	if page.Audit, _, err = all.audit(c, state.AuditFilter{Machine: m.Name(), ID: page.ID}, pawl.Page{Limit: recentAudits}); err != nil {
		return err
	}
	return c.show("machine", page)
}

func (p *machinePage) lookUp(c *call, m *state.Machine) error {
	record, err := m.Get(c.ctx, p.ID)
	if err == nil {
		p.ID, p.Record = record.ID, &record
	} else if !errors.Is(err, pawl.ErrNotFound) {
		return err
	}
	p.Changes, p.Next, err = m.History(c.ctx, p.ID, pawl.Page{Limit: pageSize, Cursor: p.Cursor})
	return err
}

type auditPage struct {
	state.AuditFilter
	Machines     []string
	Entries      []auditView
	Cursor, Next string
}

func (all machines) listAudit(c *call) (err error) {
	page := auditPage{
		AuditFilter: state.AuditFilter{Machine: c.query.Get("machine"), ID: c.query.Get("id")}, Machines: all.names(), Cursor: c.query.Get("cursor"),
	}
	if page.Entries, page.Next, err = all.audit(c, page.AuditFilter, pawl.Page{Limit: pageSize, Cursor: page.Cursor}); err != nil {
		return err
	}
	return c.show("audit", page)
}
