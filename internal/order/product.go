package order

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

const (
	maxLabel  = 200
	maxFields = 20
	// MaxValue is the size in bytes of the longest answer to a [Field].
	MaxValue = 1000
	// MaxInput is the size in bytes of the largest input, as JSON.
	MaxInput = 32 << 10
)

// Product is something for sale. Changing or deleting it leaves its orders alone.
type Product struct {
	SKU   string `json:"sku"`
	Name  string `json:"name"`
	Price int64  `json:"price"`
	// Pool gives each order an item. Without a Provider the buyer gets that item.
	Pool string `json:"pool,omitempty"`
	// Provider delivers, and is given the item if there is one. With neither, an
	// order is fulfilled as soon as it is paid.
	Provider string `json:"provider,omitempty"`
	// Inputs are what the buyer must say.
	Inputs []Field `json:"inputs,omitempty"`
	// Public gives the product an order form.
	Public    bool      `json:"public"`
	UpdatedAt time.Time `json:"updated_at,omitzero"`
}

// Field is one question to the buyer. In JSON, a name alone will do.
type Field struct {
	Name string `json:"name"`
	// Label is shown in place of the name.
	Label    string `json:"label,omitempty"`
	Optional bool   `json:"optional,omitempty"`
	// Pattern is a regular expression that the whole answer must match.
	Pattern string `json:"pattern,omitempty"`
}

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Field) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte(`"`)) {
		return json.Unmarshal(text, &f.Name)
	}
	type plain Field
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*plain)(f))
}

// Input is what the buyer said: a JSON object, which goes to the provider.
type Input = json.RawMessage

// InputOf makes an [Input] of a form's answers.
func InputOf(answers map[string]string) Input { return encode(answers) }

// encode is for values that JSON can always hold. Text does not grow by escapes for HTML.
func encode[T any](value T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes())
}

type productRow struct {
	sku, pool, provider      string
	name, inputs             query.Raw
	price, public, updatedAt int64
}

var productRows = query.NewTable("pawl_order_products", "sku, name, price, pool, provider, inputs, is_public, updated_at",
	func(p *productRow) []any {
		return []any{&p.sku, &p.name, &p.price, &p.pool, &p.provider, &p.inputs, &p.public, &p.updatedAt}
	})

func (p productRow) product() Product {
	product := Product{
		SKU: p.sku, Name: string(p.name), Price: p.price, Pool: p.pool, Provider: p.provider,
		Public: p.public != 0, UpdatedAt: timeOf(p.updatedAt),
	}
	_ = json.Unmarshal([]byte(p.inputs), &product.Inputs) // PutProduct encoded them
	return product
}

// PutProduct creates or replaces a product, and returns it as it is stored.
func (s *Service) PutProduct(ctx context.Context, p Product) (Product, error) {
	if err := cmp.Or(p.check(), s.canSell(p)); err != nil {
		return Product{}, err
	}
	row := productRow{
		sku: p.SKU, name: query.Raw(p.Name), price: p.Price, pool: p.Pool, provider: p.Provider,
		inputs: query.Raw(encode(p.Inputs)), public: oneIf(p.Public), updatedAt: s.now(),
	}
	return row.product(), s.store.Tx(ctx, func(tx *db.Tx) error {
		return productRows.Upsert(ctx, tx, []productRow{row}, 1, "name = new.name, price = new.price, pool = new.pool, "+
			"provider = new.provider, inputs = new.inputs, is_public = new.is_public, updated_at = new.updated_at")
	})
}

// Product returns a product.
func (s *Service) Product(ctx context.Context, sku string) (Product, error) {
	if checkName("sku", sku) != nil {
		return Product{}, notFound("product", sku)
	}
	rows, err := productRows.Select(ctx, s.store, "WHERE sku = ?", sku)
	if len(rows) == 0 {
		return Product{}, cmp.Or(err, notFound("product", sku))
	}
	return rows[0].product(), nil
}

// Products returns a page of products by SKU, and the cursor of the next page,
// which is empty after the last.
func (s *Service) Products(ctx context.Context, page pawl.Page) (products []Product, next string, err error) {
	limit, err := limitOf(page)
	if err != nil {
		return nil, "", err
	}
	rows, err := productRows.Select(ctx, s.store, "WHERE sku > ? ORDER BY sku LIMIT ?", page.Cursor, limit+1)
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].sku
	}
	return slice.Map(rows, productRow.product), next, err
}

// DeleteProduct takes a product off sale.
func (s *Service) DeleteProduct(ctx context.Context, sku string) error {
	if checkName("sku", sku) != nil {
		return notFound("product", sku)
	}
	return s.store.Tx(ctx, func(tx *db.Tx) error {
		n, err := query.Exec(ctx, tx, "DELETE FROM pawl_order_products WHERE sku = ?", sku)
		if err == nil && n == 0 {
			return notFound("product", sku)
		}
		return err
	})
}

func (p Product) check() error {
	err := cmp.Or(checkName("sku", p.SKU), checkLabel("name", p.Name))
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(p.Name) == "":
		return invalid("name", "is required")
	case p.Price < 1 || p.Price > pay.MaxAmount:
		return invalid("price", "must be from 1 to %d fen", int64(pay.MaxAmount))
	case len(p.Inputs) > maxFields:
		return invalid("inputs", "must be at most %d", maxFields)
	case p.Pool != "":
		err = checkName("pool", p.Pool)
	}
	for i, field := range p.Inputs {
		at := fmt.Sprintf("inputs[%d].", i)
		err = cmp.Or(err, checkLabel(at+"name", field.Name), checkLabel(at+"label", field.Label), checkLabel(at+"pattern", field.Pattern))
		if field.Name == "" || slices.ContainsFunc(p.Inputs[:i], func(other Field) bool { return other.Name == field.Name }) {
			err = cmp.Or(err, invalid(at+"name", "must be given, and differ from the others"))
		}
		if _, broken := regexp.Compile(field.Pattern); broken != nil {
			err = cmp.Or(err, invalid(at+"pattern", "is not a regular expression: %v", broken))
		}
	}
	return err
}

func checkLabel(field, text string) error {
	if !utf8.ValidString(text) || utf8.RuneCountInString(text) > maxLabel {
		return invalid(field, "must be at most %d characters of UTF-8", maxLabel)
	}
	return nil
}

// checkAnswers holds an input against the product's questions. The shop's own
// system may say more than was asked, and a visitor may not.
func (p Product) checkAnswers(answers map[string]any, visitor bool) error {
	for _, field := range p.Inputs {
		if err := field.check(answers[field.Name]); err != nil {
			return err
		}
	}
	for name := range answers {
		if visitor && !slices.ContainsFunc(p.Inputs, func(f Field) bool { return f.Name == name }) {
			return invalid("input", "has %.100q, which the product does not ask for", name)
		}
	}
	return nil
}

func (f Field) check(answer any) error {
	text, isText := answer.(string)
	if !isText && answer != nil {
		text = string(encode(answer))
	}
	switch blank := strings.TrimSpace(text) == ""; {
	case len(text) > MaxValue:
		return invalid("input."+f.Name, "must be at most %d bytes", MaxValue)
	case blank && !f.Optional:
		return invalid("input."+f.Name, "is required")
	case blank || f.Pattern == "":
		return nil
	}
	if fits, _ := regexp.MatchString(`^(?:`+f.Pattern+`)$`, text); !fits {
		return invalid("input."+f.Name, "must match %s", f.Pattern)
	}
	return nil
}
