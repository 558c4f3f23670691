package api

import (
	"errors"
	"net/http"
	"reflect"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/internal/stockfile"
	"github.com/pawl/pawl/stock"
)

// stockTimeout has room for the largest import, behind a few others.
const stockTimeout = 2 * time.Minute

type newItems struct {
	Items []string `json:"items" maxItems:"100000" nullable:"false"`
}

// PoolImport is what an import did, and the pool after it.
type PoolImport struct {
	stockfile.ImportReport
	stock.Pool
}

type poolSettings struct {
	LowBelow *int64 `json:"low_below" nullable:"false" doc:"The pool is low with fewer free items than this. With 0 it never is."`
}

type itemRemoval struct {
	IDs batch[string] `json:"ids,omitempty" maxItems:"10000"`
	All bool          `json:"all,omitempty" doc:"Removes every free item, in place of ids."`
}

type itemsRemoved struct {
	Removed int `json:"removed"`
}

func (a *API) poolRoutes() {
	a.importRoute()
	handle(a, readers, route{pattern: "GET /v1/pools", id: "listPools", summary: "List pools of stock", params: pageParams},
		func(c *call, _ *none) (List[stock.Pool], error) {
			pools, err := a.Stock.Pools(c.ctx)
			if err != nil {
				return List[stock.Pool]{}, err
			}
			return pageByName(c, pools, func(p stock.Pool) string { return p.Name })
		})
	handle(a, readers, route{pattern: "GET /v1/pools/{pool}", id: "getPool", summary: "Count a pool's items"},
		func(c *call, _ *none) (stock.Pool, error) { return a.Stock.Pool(c.ctx, c.path("pool")) })
	handle(a, admins, route{pattern: "PUT /v1/pools/{pool}", id: "configurePool", summary: "Set when a pool is low"}, a.configurePool)
	handle(a, readers, route{
		pattern: "GET /v1/pools/{pool}/items", id: "listItems", summary: "List a pool's items, with their secrets for an admin", large: true,
		params: append([]param{queryParam("status", "free, held, sold or retired.")}, pageParams...),
	}, a.listItems)
	handle(a, admins, route{
		pattern: "POST /v1/pools/{pool}/items/remove", id: "removeItems", summary: "Remove free items", timeout: stockTimeout,
	}, a.removeItems)
}

// importRoute does without handle, since its body may be a file.
func (a *API) importRoute() {
	r := &route{
		pattern: "POST /v1/pools/{pool}/items", id: "importItems", summary: "Import items from JSON, text, CSV or xlsx",
		status: http.StatusCreated, repeats: true, maxBody: stockfile.MaxBytes, timeout: stockTimeout, lane: newBudget("imports", 64), large: true,
	}
	for _, p := range stockfile.Parameters {
		r.params = append(r.params, queryParam(p.Name, p.Doc))
	}
	a.add(onPath(apikey.Stock, "pool"), r, reflect.TypeFor[newItems](), reflect.TypeFor[PoolImport](), func(c *call) error {
		if err := c.parseQuery(); err != nil {
			return err
		}
		body, err := c.receive()
		if problem, ok := errors.AsType[*Problem](err); ok && problem.Status == http.StatusRequestEntityTooLarge {
			return refusal(problem.Status, "the file is over the limit of %d MiB: split it", stockfile.MaxBytes>>20)
		} else if err != nil {
			return err
		}
		var out PoolImport
		if err := c.admitted(func() (err error) { out, err = a.importItems(c, body); return err }); err != nil {
			return err
		}
		return c.reply("application/json", out)
	})
	content := a.spec.Paths["/v1/pools/{pool}/items"].Post.RequestBody.Content
	for _, mediaType := range []string{"text/plain", "text/csv", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"} {
		content[mediaType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	}
}

func (a *API) importItems(c *call, body []byte) (out PoolImport, err error) {
	pool := c.path("pool")
	options, err := stockfile.ParseOptions(c.query.Get)
	if err != nil {
		return out, err
	}
	options.ContentType = c.request.Header.Get("Content-Type")
	file, err := stockfile.Read(body, options)
	if err != nil {
		return out, err
	}
	out.ImportReport, err = file.Import(c.ctx, a.Stock, pool)
	if err = c.operator().Record(c.ctx, operator.ImportItems, pool, err); err != nil {
		return out, err
	}
	if out.Added == 0 {
		c.status = http.StatusOK
	}
	out.Pool, err = a.Stock.Pool(c.ctx, pool)
	return out, err
}

func (a *API) configurePool(c *call, in *poolSettings) (stock.Pool, error) {
	pool := c.path("pool")
	if in.LowBelow == nil {
		return stock.Pool{}, input.Invalid("low_below", "is required")
	}
	if err := c.operator().Record(c.ctx, operator.ConfigurePool, pool, a.Stock.SetLowBelow(c.ctx, pool, *in.LowBelow)); err != nil {
		return stock.Pool{}, err
	}
	return a.Stock.Pool(c.ctx, pool)
}

func (a *API) listItems(c *call, _ *none) (list List[stock.Item], err error) {
	page, err := c.page(100)
	if err != nil {
		return list, err
	}
	pool := c.path("pool")
	filter := stock.Filter{Status: stock.Status(c.query.Get("status")), Limit: page.Limit, Secrets: admins.permit(c) == nil}
	if page.Cursor != "" {
		if filter.After, err = strconv.ParseInt(page.Cursor, 10, 64); err != nil {
			return list, input.Invalid("cursor", "must be the next of a page")
		}
	}
	items, err := a.Stock.List(c.ctx, pool, filter)
	if err == nil && len(items) == 0 {
		_, err = a.Stock.Pool(c.ctx, pool)
	} else if filter.Secrets {
		c.writer.Header().Set("Cache-Control", "no-store")
		err = c.operator().Record(c.ctx, operator.RevealItems, pool, err)
	}
	if len(items) < page.Limit {
		return listOf(items, ""), err
	}
	return listOf(items, strconv.FormatInt(items[len(items)-1].ID, 10)), err
}

func (a *API) removeItems(c *call, in *itemRemoval) (out itemsRemoved, err error) {
	pool, ids := c.path("pool"), make([]int64, len(in.IDs))
	for i, text := range in.IDs {
		if ids[i], err = strconv.ParseInt(text, 10, 64); err != nil {
			return out, input.Invalid("ids["+strconv.Itoa(i)+"]", "must be an item's id")
		}
	}
	switch {
	case in.All == (len(ids) > 0):
		return out, input.Invalid("body", "must have either ids or all")
	case in.All:
		out.Removed, err = a.Stock.RemoveAll(c.ctx, pool)
	default:
		out.Removed, err = a.Stock.Remove(c.ctx, pool, ids...)
	}
	return out, c.operator().Record(c.ctx, operator.RemoveItems, pool, err)
}

// explainSecretKey returns nil unless err is about the secret key.
func explainSecretKey(err error) *Problem {
	for _, cause := range []error{stock.ErrNoKey, stock.ErrWrongKey} {
		if errors.Is(err, cause) {
			return refusal(http.StatusConflict, "%v: start every node with the same PAWL_SECRET_KEY", cause).coded("secret_key")
		}
	}
	return nil
}
