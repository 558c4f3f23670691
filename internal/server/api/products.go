package api

import (
	"cmp"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/server/operator"
)

// NewProduct creates or replaces a product. What GET returns can be put back.
type NewProduct struct {
	Name     string        `json:"name" maxLength:"200"`
	Price    int64         `json:"price" minimum:"1" doc:"In fen."`
	Pool     string        `json:"pool,omitempty" doc:"Gives each order an item. Without a provider, the buyer gets that item."`
	Provider string        `json:"provider,omitempty" doc:"One of the configuration's, which delivers the order."`
	Inputs   []order.Field `json:"inputs,omitempty" maxItems:"20" doc:"What the buyer must say."`
	Public   bool          `json:"public,omitempty" doc:"Gives the product an order form at /buy/{sku}."`

	SKU       string    `json:"sku,omitempty" hidden:"true"`
	UpdatedAt time.Time `json:"updated_at,omitzero" hidden:"true"`
}

// fieldSchema describes the two forms of a product's input.
type fieldSchema struct{}

func (fieldSchema) Schema(schemas huma.Registry) *huma.Schema {
	type question order.Field
	return &huma.Schema{Description: "A question to the buyer, or just its name.", OneOf: []*huma.Schema{
		{Type: huma.TypeString}, schemas.Schema(reflect.TypeFor[question](), true, ""),
	}}
}

func (a *API) productRoutes() {
	a.spec.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[order.Field](), reflect.TypeFor[fieldSchema]())
	handle(a, readersAndShops, route{pattern: "GET /v1/products", id: "listProducts", summary: "List products", params: pageParams},
		func(c *call, _ *none) (List[order.Product], error) {
			page, err := c.page(100)
			if err = cmp.Or(err, c.mayReadOrders(everyProduct)); err != nil {
				return List[order.Product]{}, err
			}
			products, next, err := a.Orders.Products(c.ctx, page)
			return listOf(products, next), err
		})
	handle(a, readersAndShops, route{pattern: "GET /v1/products/{sku}", id: "getProduct", summary: "Read a product"},
		func(c *call, _ *none) (order.Product, error) {
			if err := c.mayReadOrders(c.path("sku")); err != nil {
				return order.Product{}, err
			}
			return a.Orders.Product(c.ctx, c.path("sku"))
		})
	handle(a, admins, route{pattern: "PUT /v1/products/{sku}", id: "putProduct", summary: "Create or replace a product"}, a.putProduct)
	handle(a, admins, route{pattern: "DELETE /v1/products/{sku}", id: "deleteProduct", summary: "Take a product off sale", status: http.StatusNoContent},
		func(c *call, _ *none) (none, error) {
			return none{}, c.operator().Record(c.ctx, operator.DeleteProduct, c.path("sku"), a.Orders.DeleteProduct(c.ctx, c.path("sku")))
		})
}

func (a *API) putProduct(c *call, in *NewProduct) (order.Product, error) {
	sku := c.path("sku")
	if in.SKU != "" && in.SKU != sku {
		return order.Product{}, input.Invalid("sku", "must be the one in the path")
	}
	product, err := a.Orders.PutProduct(c.ctx, order.Product{
		SKU: sku, Name: in.Name, Price: in.Price, Pool: in.Pool, Provider: in.Provider, Inputs: in.Inputs, Public: in.Public,
	})
	return product, c.operator().Record(c.ctx, operator.SetProduct, sku, err)
}
