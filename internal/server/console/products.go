package console

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/stock"
)

const (
	productsPath = "/console/products"
	// maxQuestions is how many inputs a product may have.
	maxQuestions = 20
)

// No SKU begins with "_".
func (s shop) productPages(con *Console) {
	con.section(section{shopGroup, readers, "nav.products", productsPath, "M2.5 2.5h5.2l6 6-5.2 5.2-6-6zM5.5 5.5v.1"})
	con.handle(readers, "GET "+productsPath, s.listProducts)
	con.handle(admins, "GET "+productsPath+"/_new", func(c *call) error {
		return s.showProduct(c, order.Product{}, newForm("product", "pool", c.query.Get("pool")))
	})
	con.handle(admins, "POST "+productsPath+"/_new", func(c *call) error { return s.saveProduct(c, order.Product{}) })
	con.handle(readers, "GET "+productsPath+"/{sku}", s.onProduct(func(c *call, p order.Product) error {
		return s.showProduct(c, p, productForm(p))
	}))
	con.handle(admins, "POST "+productsPath+"/{sku}", s.onProduct(s.saveProduct))
	con.handle(admins, "GET "+productsPath+"/{sku}/delete", s.onProduct(func(c *call, p order.Product) error {
		return c.show("confirm", question{"product.delete", p.Name, s.viewProduct(p).Link})
	}))
	con.handle(admins, "POST "+productsPath+"/{sku}/delete", func(c *call) error {
		sku := c.path("sku")
		if err := c.operator().Record(c.ctx, operator.DeleteProduct, sku, s.orders.DeleteProduct(c.ctx, sku)); err != nil {
			return err
		}
		return c.done("deleted", productsPath)
	})
	con.linkActions(productsPath, operator.SetProduct)
}

func (s shop) onProduct(handler func(*call, order.Product) error) func(*call) error {
	return func(c *call) error {
		p, err := s.orders.Product(c.ctx, c.path("sku"))
		if err != nil {
			return err
		}
		return handler(c, p)
	}
}

type productView struct {
	order.Product
	// OrderForm is empty unless the product is public.
	Link, OrderForm string
	Stock           poolView
}

func (s shop) viewProduct(p order.Product) productView {
	view := productView{Product: p, Link: productsPath + "/" + url.PathEscape(p.SKU)}
	if p.Public {
		view.OrderForm = s.publicURL + "/buy/" + url.PathEscape(p.SKU)
	}
	return view
}

type productsPage struct {
	Items        []productView
	Cursor, Next string
}

func (s shop) listProducts(c *call) error {
	page := productsPage{Cursor: c.query.Get("cursor")}
	products, next, err := s.orders.Products(c.ctx, pawl.Page{Limit: pageSize, Cursor: page.Cursor})
	if err != nil {
		return err
	}
	pools, err := s.stock.Pools(c.ctx)
	if err != nil {
		return err
	}
	for _, p := range products {
		view := s.viewProduct(p)
		view.Stock.Name = p.Pool
		if i := slices.IndexFunc(pools, func(pool stock.Pool) bool { return pool.Name == p.Pool }); i >= 0 {
			view.Stock.Pool = pools[i]
		}
		page.Items = append(page.Items, view)
	}
	page.Next = next
	return c.show("products", page)
}

// An input's fields are named "inputs.ROW.PART".
func inputField(row int, part string) string { return "inputs." + strconv.Itoa(row) + "." + part }

func productForm(p order.Product) form {
	f := newForm("product", "sku", p.SKU, "name", p.Name, "price", pay.FormatYuan(p.Price), "pool", p.Pool, "provider", p.Provider, "public", checked(p.Public))
	for row, in := range p.Inputs {
		for part, value := range map[string]string{"name": in.Name, "label": in.Label, "pattern": in.Pattern, "optional": checked(in.Optional)} {
			f.Values.Set(inputField(row, part), value)
		}
	}
	return f
}

// inputsOf has every row of the form, filled in or not.
func inputsOf(values url.Values) []order.Field {
	rows := make([]order.Field, maxQuestions)
	for row := range rows {
		part := func(name string) string { return values.Get(inputField(row, name)) }
		rows[row] = order.Field{Name: strings.TrimSpace(part("name")), Label: part("label"), Pattern: part("pattern"), Optional: part("optional") != ""}
	}
	return rows
}

type productPage struct {
	form
	// Stored is zero for a new product.
	Stored    productView
	Inputs    []order.Field
	Pools     []stock.Pool
	Providers []string
}

func (s shop) showProduct(c *call, stored order.Product, f form) (err error) {
	page := productPage{form: f, Stored: s.viewProduct(stored), Inputs: inputsOf(f.Values), Providers: s.orders.Providers()}
	// One that has left the configuration stays chosen, so that saving does not drop it unseen.
	if chosen := f.Values.Get("provider"); chosen != "" && !slices.Contains(page.Providers, chosen) {
		page.Providers = append(slices.Clip(page.Providers), chosen)
	}
	if page.Pools, err = s.stock.Pools(c.ctx); err != nil {
		return err
	}
	return c.show("product", page)
}

func (s shop) saveProduct(c *call, stored order.Product) error {
	p, err := s.readProduct(c, stored.SKU)
	if err == nil {
		_, err = s.orders.PutProduct(c.ctx, p)
	}
	if err := c.operator().Record(c.ctx, operator.SetProduct, p.SKU, err); err == nil {
		return c.done("saved", productsPath)
	}
	f, err := c.refused("product", err)
	if err != nil {
		return err
	}
	return s.showProduct(c, stored, f)
}

// readProduct takes the SKU from the form if sku is empty.
func (s shop) readProduct(c *call, sku string) (p order.Product, err error) {
	p = order.Product{
		SKU: cmp.Or(sku, c.field("sku")), Name: c.field("name"), Pool: c.field("pool"), Provider: c.field("provider"), Public: c.field("public") != "",
		Inputs: slices.DeleteFunc(inputsOf(c.request.PostForm), func(in order.Field) bool { return in.Name+in.Label+in.Pattern == "" }),
	}
	if sku == "" {
		if _, err := s.orders.Product(c.ctx, p.SKU); err == nil {
			return p, c.invalid("sku", "product.sku.taken")
		} else if !errors.Is(err, pawl.ErrNotFound) {
			return p, err
		}
	}
	if p.Price, err = parsePrice(c.field("price")); err != nil || p.Price < 1 || p.Price > pay.MaxAmount {
		return p, c.invalid("price", "product.price.invalid")
	}
	return p, nil
}

// thousands is an amount whose commas can only be separators. In 9,90 one would be a point.
var thousands = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`)

// parsePrice reads yuan as fen, as people type them, with a Chinese keyboard too.
func parsePrice(text string) (int64, error) {
	text = strings.ReplaceAll(width.Fold.String(text), "。", ".")
	if text = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(text, "¥"), "元")); thousands.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	return pay.ParseYuan(text)
}
