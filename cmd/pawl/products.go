package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/server/api"
)

type productsCommand struct {
	remoteFlags
	List   productsList   `cmd:"" default:"1" help:"List products. This is the default."`
	Show   productsShow   `cmd:"" help:"Show a product."`
	Set    productsSet    `cmd:"" help:"Create a product, or change the settings that are given."`
	Delete productsDelete `cmd:"" help:"Take a product off sale. Its orders go on."`
}

type productsList struct{}

func (productsList) Run(r *remote) error {
	return showAll(r, "/v1/products", func(products []order.Product) {
		rows := table{{"SKU", "PRICE", "POOL", "PROVIDER", "PUBLIC", "NAME"}}
		for _, p := range products {
			rows.add(p.SKU, yuan(p.Price), p.Pool, p.Provider, strconv.FormatBool(p.Public), shorten(p.Name))
		}
		rows.printList("There are no products. Make one with: pawl products set SKU --name NAME --yuan 9.90")
	})
}

type productArgument struct {
	SKU exact `arg:"" name:"sku" help:"The product's SKU."`
}

func (a productArgument) path() string { return client.Path("products", string(a.SKU)) }

type productsShow struct{ productArgument }

func (c *productsShow) Run(r *remote) error {
	return show(r, http.MethodGet, c.path(), nil, printProduct)
}

func printProduct(p order.Product) {
	rows := table{{"sku", p.SKU}, {"name", p.Name}, {"price", yuan(p.Price)}}
	rows.field("pool", p.Pool)
	rows.field("provider", p.Provider)
	for _, field := range p.Inputs {
		rows.add("input", encode(field, ""))
	}
	if p.Public {
		rows.add("order form", "/buy/"+url.PathEscape(p.SKU))
	}
	rows.print()
}

// price is in fen, and is written in yuan.
type price int64

func (p *price) UnmarshalText(text []byte) error {
	fen, err := pay.ParseYuan(string(text))
	*p = price(fen)
	return err
}

type productsSet struct {
	productArgument
	Name     *string  `placeholder:"TEXT" help:"What buyers see."`
	Yuan     *price   `placeholder:"9.90" help:"The price."`
	Pool     *string  `placeholder:"POOL" help:"Each order takes an item of this pool. Empty for none."`
	Provider *string  `placeholder:"NAME" help:"The provider that delivers. Empty for none."`
	Input    []string `sep:"none" placeholder:"NAME[=LABEL]" help:"What the buyer must say, once for each question. Empty for none."`
	Public   *bool    `negatable:"" help:"Give the product an order form."`
}

func (c *productsSet) Run(r *remote) error {
	var was api.NewProduct
	if err := r.call(http.MethodGet, c.path(), nil, &was); client.Status(err) == http.StatusNotFound {
		if c.Name == nil || c.Yuan == nil {
			return fmt.Errorf("there is no product %s yet, so give --name and --yuan", c.SKU)
		}
	} else if err != nil {
		return err
	}
	product := api.NewProduct{
		Name: *cmp.Or(c.Name, &was.Name), Price: int64(*cmp.Or(c.Yuan, new(price(was.Price)))), Pool: *cmp.Or(c.Pool, &was.Pool),
		Provider: *cmp.Or(c.Provider, &was.Provider), Inputs: c.questions(was.Inputs), Public: *cmp.Or(c.Public, &was.Public),
	}
	return show(r, http.MethodPut, c.path(), product, printProduct)
}

// questions keeps what the flags cannot say about a question that stays, such as its pattern.
func (c *productsSet) questions(were []order.Field) (fields []order.Field) {
	if c.Input == nil {
		return were
	}
	for _, given := range c.Input {
		name, label, _ := strings.Cut(given, "=")
		field := order.Field{Name: name}
		if i := slices.IndexFunc(were, func(f order.Field) bool { return f.Name == name }); i >= 0 {
			field = were[i]
		}
		if field.Label = cmp.Or(label, field.Label); given != "" {
			fields = append(fields, field)
		}
	}
	return fields
}

type productsDelete struct{ productArgument }

func (c *productsDelete) Run(r *remote) error {
	return show(r, http.MethodDelete, c.path(), nil, func(struct{}) { fmt.Printf("Product %s is off sale.\n", printable(string(c.SKU))) })
}
