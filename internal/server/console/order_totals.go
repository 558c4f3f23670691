package console

import (
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/internal/order"
)

const totalsPath = "/console/daily-totals"

// totalSpans are the numbers of days on offer. The second is the default.
var totalSpans = []int{7, 30, 90, 365}

func (s shop) totalPages(con *Console) {
	con.section(section{shopGroup, readers, "nav.totals", totalsPath, "M4.5 2.5L8 7.5l3.5-5M8 7.5v6M5 8h6M5 10.7h6"})
	con.handle(readers, "GET "+totalsPath, s.showTotals)
}

type totalView struct{ order.Total }

func (v totalView) Net() int64 { return v.Received - v.Returned }

func (v totalView) Date() string { return v.Day.Format(time.DateOnly) }

// Link lists the orders that were placed on the day.
func (v totalView) Link() string {
	return link(ordersPath, "since", v.Day.Format(time.RFC3339), "until", v.Day.AddDate(0, 0, 1).Add(-time.Second).Format(time.RFC3339))
}

type totalsPage struct {
	Span  int
	Spans []int
	// Zone is where the days begin, which may not be the reader's.
	Zone string
	Days []totalView
	Sum  totalView
}

func (s shop) showTotals(c *call) error {
	page := totalsPage{Span: totalSpans[1], Spans: totalSpans}
	if days, _ := strconv.Atoi(c.query.Get("days")); slices.Contains(totalSpans, days) {
		page.Span = days
	}
	totals, err := s.orders.Totals(c.ctx, page.Span)
	if err != nil {
		return err
	}
	for _, day := range totals {
		if page.Zone = day.Day.Location().String(); day == (order.Total{Day: day.Day}) {
			continue
		}
		page.Days = append(page.Days, totalView{day})
		sum := &page.Sum
		sum.Placed, sum.Paid = sum.Placed+day.Placed, sum.Paid+day.Paid
		sum.Received, sum.Returned = sum.Received+day.Received, sum.Returned+day.Returned
	}
	return c.show("totals", page)
}
