package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/state"
)

// StatusReport says that a record has reached a status.
type StatusReport struct {
	Status  string          `json:"status"`
	From    string          `json:"from,omitempty" doc:"The status that the record must have."`
	Version *int64          `json:"version,omitempty" doc:"The version that the record must have."`
	Data    json.RawMessage `json:"data,omitempty" doc:"Any JSON, up to 512 KiB, for the history and the notification."`
}

type recordReport struct {
	ID recordID `json:"id" maxLength:"512"`
	StatusReport
}

type statusReports struct {
	Reports batch[recordReport] `json:"reports" maxItems:"10000" nullable:"false"`
}

// ReportResult answers one report among several.
type ReportResult struct {
	ID string `json:"id"`
	state.Result
}

// ReportResults has a result for each report, in their order.
type ReportResults struct {
	Results []ReportResult `json:"results" nullable:"false"`
}

// MachineInfo describes a machine.
type MachineInfo struct {
	Name     string   `json:"name"`
	Statuses []string `json:"statuses" nullable:"false"`
}

type machineCounts struct {
	MachineInfo
	state.Counts
}

// recordID may be a whole number too, as it often is in a user's table.
type recordID input.Exact

var wholeNumber = regexp.MustCompile(`^-?\d+$`)

func (id *recordID) UnmarshalJSON(data []byte) error {
	if wholeNumber.Match(data) {
		*id = recordID(data)
		return nil
	}
	return (*input.Exact)(id).UnmarshalJSON(data)
}

func (a *API) stateRoutes() {
	reporters := onPath(apikey.Report, "machine")
	// A reporter may read what its answers would tell it anyway.
	readersAndReporters := access{readers.scope, readers.action, func(c *call) error {
		if reporters.permit(c) == nil {
			return nil
		}
		return readers.permit(c)
	}}
	handle(a, reporters, route{
		pattern: "POST /v1/states/{machine}/{id}", id: "reportStatus", summary: "Report a record's status",
		alike: map[int]string{http.StatusAccepted: "Parked", http.StatusConflict: "A conflict"},
	}, onMachine(reportOne))
	handle(a, reporters, route{
		pattern: "POST /v1/states/{machine}", id: "reportStatuses", summary: "Report many statuses", maxBody: maxBatchBody,
	}, onMachine(reportMany))
	handle(a, readersAndReporters, route{pattern: "GET /v1/states/{machine}/{id}", id: "getRecord", summary: "Read a record"},
		onMachine(func(c *call, m *state.Machine, _ *none) (state.Record, error) { return m.Get(c.ctx, c.path("id")) }))
	handle(a, readers, route{
		pattern: "GET /v1/states/{machine}/{id}/history", id: "listChanges", summary: "List a record's changes, oldest first", params: pageParams, large: true,
	}, onMachine(listChanges))
	handle(a, readers, route{pattern: "GET /v1/states/{machine}", id: "getMachine", summary: "Count a machine's records by status"},
		onMachine(func(c *call, m *state.Machine, _ *none) (machineCounts, error) {
			counts, err := m.Counts(c.ctx)
			return machineCounts{MachineInfo{m.Name(), m.Statuses()}, counts}, err
		}))
	handle(a, readers, route{pattern: "GET /v1/states", id: "listMachines", summary: "List this node's machines", params: pageParams}, a.listMachines)
	handle(a, readers, route{
		pattern: "GET /v1/audit", id: "listAudit", summary: "List conflicts and parked reports, newest first",
		params: append([]param{queryParam("machine", ""), queryParam("id", "")}, pageParams...),
	}, a.listAudit)
}

// onMachine returns a handler that is given the machine in the path.
func onMachine[In, Out any](handler func(*call, *state.Machine, *In) (Out, error)) func(*call, *In) (Out, error) {
	return func(c *call, in *In) (out Out, err error) {
		machine := c.api.Machines[c.path("machine")]
		if machine == nil {
			return out, fmt.Errorf("machine %.100q: %w among the configuration's states", c.path("machine"), pawl.ErrNotFound)
		}
		return handler(c, machine, in)
	}
}

func (r *StatusReport) about(id string) (state.Report, error) {
	report := state.Report{ID: id, Status: r.Status, From: r.From, Version: r.Version, Data: r.Data}
	if err := input.CheckDepth("data", r.Data); err != nil {
		return report, err
	}
	return report, nil
}

func reportOne(c *call, m *state.Machine, in *StatusReport) (state.Result, error) {
	report, err := in.about(c.path("id"))
	if err != nil {
		return state.Result{}, err
	}
	result, err := m.Report(c.ctx, report)
	switch result.Outcome {
	case state.Parked:
		c.status = http.StatusAccepted
	case state.Conflict:
		c.status = http.StatusConflict
	}
	return result, err
}

func reportMany(c *call, m *state.Machine, in *statusReports) (out ReportResults, err error) {
	if len(in.Reports) == 0 {
		return out, input.Invalid("reports", "must list 1 to %d reports", maxBatchJobs)
	}
	reports := make([]state.Report, len(in.Reports))
	for i, given := range in.Reports {
		if reports[i], err = given.about(string(given.ID)); err != nil {
			return out, input.Within(fmt.Sprintf("reports[%d]", i), err)
		}
	}
	results, err := m.ReportMany(c.ctx, reports)
	for i, result := range results {
		out.Results = append(out.Results, ReportResult{reports[i].ID, result})
	}
	return out, err
}

func listChanges(c *call, m *state.Machine, _ *none) (List[state.Change], error) {
	page, err := c.page(100)
	if err != nil {
		return List[state.Change]{}, err
	}
	changes, next, err := m.History(c.ctx, c.path("id"), page)
	if err == nil && len(changes) == 0 {
		_, err = m.Get(c.ctx, c.path("id"))
	}
	return listOf(changes, next), err
}

func (a *API) listMachines(c *call, _ *none) (List[MachineInfo], error) {
	var all []MachineInfo
	for _, name := range slices.Sorted(maps.Keys(a.Machines)) {
		all = append(all, MachineInfo{name, a.Machines[name].Statuses()})
	}
	return pageByName(c, all, func(m MachineInfo) string { return m.Name })
}

func (a *API) listAudit(c *call, _ *none) (List[state.AuditEntry], error) {
	page, err := c.page(100)
	if err != nil {
		return List[state.AuditEntry]{}, err
	}
	entries, next, err := state.Audit(c.ctx, a.Engine, state.AuditFilter{Machine: c.query.Get("machine"), ID: c.query.Get("id")}, page)
	return listOf(entries, next), err
}
