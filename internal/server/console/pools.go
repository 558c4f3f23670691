package console

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strconv"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/stock"
)

const poolsPath = "/console/pools"

func (s shop) poolPages(con *Console) {
	con.section(section{shopGroup, readers, "nav.pools", poolsPath, "M8 2l5.5 2.8v6.4L8 14l-5.5-2.8V4.8zM2.5 4.8L8 7.6l5.5-2.8M8 7.6V14"})
	con.handle(readers, "GET "+poolsPath, func(c *call) error { return s.listPools(c, newForm("pools")) })
	con.handle(admins, "POST "+poolsPath, s.openPool)
	con.handle(readers, "GET "+poolsPath+"/{pool}", s.onPool(func(c *call, p poolView) error { return s.showPool(c, poolPage{poolView: p}) }))
	con.handle(admins, "GET "+poolsPath+"/{pool}/secrets", s.onPool(func(c *call, p poolView) error {
		_ = c.operator().Record(c.ctx, operator.RevealItems, p.Name, nil)
		return s.showPool(c, poolPage{poolView: p, Secrets: true})
	}))
	con.handle(admins, "POST "+poolsPath+"/{pool}", s.onPool(s.setThreshold))
	con.handle(admins, "POST "+poolsPath+"/{pool}/import", s.onPool(s.importFile))
	con.handle(admins, "GET "+poolsPath+"/{pool}/remove", s.onPool(func(c *call, p poolView) error {
		if c.query.Has("item") {
			return c.show("confirm", question{"pool.remove", clip(20, c.query.Get("item")), p.Link()})
		}
		return c.show("confirm", question{"pool.empty", p.Name, p.Link()})
	}))
	con.handle(admins, "POST "+poolsPath+"/{pool}/remove", s.onPool(s.removeItems))
	con.linkActions(poolsPath, operator.ImportItems, operator.RemoveItems, operator.RevealItems, operator.ConfigurePool)
	con.watch(watcherFunc(func(ctx context.Context, _ survey) (found []warning, _ error) {
		pools, err := s.stock.Pools(ctx)
		for _, p := range pools {
			if p.Low {
				found = append(found, warning{Level: slow, Kind: "low_stock", Name: p.Name, Count: p.Free, Link: poolView{Pool: p}.Link()})
			}
		}
		return found, err
	}))
}

type poolView struct {
	stock.Pool
	// New marks a name that the first import will make a pool.
	New bool
}

func (p poolView) Link() string { return poolsPath + "/" + url.PathEscape(p.Name) }

func (p poolView) Tiles() (tiles []statusTile) {
	add := func(status stock.Status, tone string, count int64) {
		tiles = append(tiles, statusTile{string(status), tone, link(p.Link(), "status", string(status)), count})
	}
	add(stock.Free, "good", p.Free)
	add(stock.Held, "warn", p.Held)
	add(stock.Sold, "info", p.Sold)
	add(stock.Retired, "quiet", p.Retired)
	return tiles
}

func (s shop) onPool(handler func(*call, poolView) error) func(*call) error {
	return func(c *call) error {
		name := c.path("pool")
		if stock.CheckPoolName(name) != nil {
			return pawl.ErrNotFound
		}
		pool, err := s.stock.Pool(c.ctx, name)
		if errors.Is(err, pawl.ErrNotFound) {
			return handler(c, poolView{stock.Pool{Name: name}, true})
		} else if err != nil {
			return err
		}
		return handler(c, poolView{Pool: pool})
	}
}

type poolsPage struct {
	form
	Pools []poolView
}

func (s shop) listPools(c *call, f form) error {
	pools, err := s.stock.Pools(c.ctx)
	if err != nil {
		return err
	}
	page := poolsPage{form: f}
	for _, p := range pools {
		page.Pools = append(page.Pools, poolView{Pool: p})
	}
	return c.show("pools", page)
}

// openPool leads to the page of a pool that need not exist yet.
func (s shop) openPool(c *call) error {
	p := poolView{Pool: stock.Pool{Name: c.field("pool")}}
	err := stock.CheckPoolName(p.Name)
	if err == nil {
		return c.redirect(p.Link())
	}
	f, err := c.refused("pools", err)
	if err != nil {
		return err
	}
	return s.listPools(c, f)
}

type poolPage struct {
	poolView
	Threshold form
	Reading   reading
	// Secrets has the page show the items themselves, and nothing else.
	Secrets      bool
	Status       stock.Status
	Items        []stock.Item
	Cursor, Next string
}

func (s shop) showPool(c *call, page poolPage) (err error) {
	if page.Threshold.Values == nil {
		if page.Threshold = newForm("pool"); !page.New {
			page.Threshold.Values.Set("low_below", strconv.FormatInt(page.LowBelow, 10))
		}
	}
	page.Status, page.Cursor = stock.Status(cmp.Or(c.query.Get("status"), string(stock.Free))), c.query.Get("cursor")
	filter := stock.Filter{Status: page.Status, Limit: pageSize + 1, Secrets: page.Secrets}
	filter.After, _ = strconv.ParseInt(page.Cursor, 10, 64)
	if !page.New {
		if page.Items, err = s.stock.List(c.ctx, page.Name, filter); err != nil {
			return err
		}
	}
	if len(page.Items) > pageSize {
		page.Items, page.Next = page.Items[:pageSize], strconv.FormatInt(page.Items[pageSize-1].ID, 10)
	}
	return c.show("pool", page)
}

func (s shop) setThreshold(c *call, p poolView) error {
	least, err := strconv.ParseInt(c.field("low_below"), 10, 64)
	if err != nil || least < 0 {
		err = c.invalid("low_below", "form.whole_number")
	} else if err = c.operator().Record(c.ctx, operator.ConfigurePool, p.Name, s.stock.SetLowBelow(c.ctx, p.Name, least)); err == nil {
		return c.done("saved", p.Link())
	}
	f, err := c.refused("pool", err)
	if err != nil {
		return err
	}
	return s.showPool(c, poolPage{poolView: p, Threshold: f})
}

// removeItems removes the free item that the query names, or else all that are free.
func (s shop) removeItems(c *call, p poolView) (err error) {
	var removed int
	if c.query.Has("item") {
		id, malformed := strconv.ParseInt(c.query.Get("item"), 10, 64)
		if malformed != nil {
			return input.Invalid("item", "must be an item's number")
		}
		removed, err = s.stock.Remove(c.ctx, p.Name, id)
	} else {
		removed, err = s.stock.RemoveAll(c.ctx, p.Name)
	}
	outcome := "none_removed"
	if removed > 0 { // some may have gone before an error
		outcome, _ = "removed", c.operator().Record(c.ctx, operator.RemoveItems, p.Name, nil)
	}
	if err != nil {
		return err
	}
	return c.done(outcome, p.Link())
}
