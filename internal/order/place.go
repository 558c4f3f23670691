package order

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

const (
	maxKey = 255
	maxURL = 2000
)

// Request asks for an order.
type Request struct {
	// Key is the Idempotency-Key: 1 to 255 bytes. It never expires.
	Key string `json:"-"`
	SKU string `json:"sku"`
	// PayWith is a channel's name or [External]. The default is the first of [Service.WaysToPay].
	PayWith string `json:"pay_with,omitempty"`
	Input   Input  `json:"input,omitempty"`
	// ReturnURL is where the checkout page leads back to.
	ReturnURL string `json:"return_url,omitempty"`
}

// placing is one request on its way through a batch.
type placing struct {
	Request
	key query.Raw
	// answers is the input, if that is an object.
	answers map[string]any
	// address is a visitor's, and empty for the shop.
	address string

	// order is the one that has the key, unless there is a refusal.
	order   *row
	created bool
	refusal error
}

func (p *placing) Weight() (rows, bytes int) { return 1, len(p.Input) + len(p.ReturnURL) }

// Place makes an order and holds its item, with no outside call. A repeat gets
// the first order as it is now, and created is false. After [pawl.ErrUnknown], repeat it.
func (s *Service) Place(ctx context.Context, r Request) (o Order, created bool, err error) {
	return s.place(ctx, &placing{Request: r, key: query.Raw(shopKey + r.Key)})
}

// PlacePublic is [Service.Place] for a visitor to the order form, whose keys are
// apart from the shop's. A product that is not public is not found. The key leads to
// the order's checkout, so the form must make it unguessable.
func (s *Service) PlacePublic(ctx context.Context, r Request, from netip.Addr) (o Order, created bool, err error) {
	return s.place(ctx, &placing{Request: r, key: query.Raw(visitorKey + r.Key), address: addressOf(from)})
}

func (s *Service) place(ctx context.Context, p *placing) (Order, bool, error) {
	if err := cmp.Or(p.check(), p.readInput()); err != nil {
		return Order{}, false, err
	}
	batcher := s.shopOrders
	if p.address != "" {
		batcher = s.visitorOrders
	}
	if err := batcher.Do(ctx, p); err != nil {
		return Order{}, false, err
	}
	s.counted.add(p.count)
	if p.refusal != nil {
		return Order{}, false, p.refusal
	}
	return s.view(p.order), p.created, nil
}

func (p *placing) count(stats *Stats) {
	switch {
	case p.created:
		stats.Placed++
	case p.refusal == nil:
		stats.Repeated++
	case errors.Is(p.refusal, ErrSoldOut):
		stats.SoldOut++
	case errors.Is(p.refusal, ErrTooManyUnpaid), errors.Is(p.refusal, ErrReserved):
		stats.Limited++
	}
}

func (p *placing) check() error {
	switch {
	case p.Key == "" || len(p.Key) > maxKey || !utf8.ValidString(p.Key):
		return invalid("Idempotency-Key", "is required, and must be 1 to %d bytes of UTF-8", maxKey)
	case len(p.ReturnURL) > maxURL || p.ReturnURL != "" && !isWebAddress(p.ReturnURL):
		return invalid("return_url", "must be an http:// or https:// address of at most %d bytes", maxURL)
	case len(p.Input) > MaxInput:
		return invalid("input", "must be at most %d bytes of JSON", MaxInput)
	}
	return checkName("sku", p.SKU)
}

// readInput rewrites the input so that spacing and the order of members do not count.
func (p *placing) readInput() error {
	if len(p.Input) == 0 {
		return nil
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(p.Input))
	decoder.UseNumber()
	if !utf8.Valid(p.Input) || !json.Valid(p.Input) || decoder.Decode(&value) != nil {
		return invalid("input", "must be valid JSON in UTF-8")
	}
	answers, isObject := value.(map[string]any)
	switch p.answers = answers; {
	case value == nil || isObject && len(answers) == 0:
		p.Input = nil
	case !isObject && p.address != "":
		return invalid("input", "must be an object")
	default:
		p.Input = encode(value)
	}
	return nil
}

// repeat answers with the order that has the key already.
func (p *placing) repeat(o *row) {
	p.order, p.refusal = o, nil
	if o.sku != p.SKU || o.payWith != cmp.Or(p.PayWith, o.payWith) || string(o.input) != string(p.Input) || string(o.returnURL) != p.ReturnURL {
		p.refusal = ErrKeyConflict
	}
}

// placeAll is one batch, of the shop's requests or of visitors'.
func (s *Service) placeAll(ctx context.Context, all []*placing) error {
	return s.transact(ctx, func(tx *db.Tx) error {
		for _, p := range all {
			p.order, p.created, p.refusal = nil, false, nil
		}
		var quota *visitorQuota
		if all[0].address != "" {
			var err error
			if quota, err = s.takeVisitorsTurn(ctx, tx, all); err != nil {
				return err
			}
		}
		fresh, err := dropRepeats(ctx, tx, all)
		if err != nil || len(fresh) == 0 {
			return err
		}
		firsts, err := s.admit(ctx, tx, fresh, quota)
		if err != nil {
			return err
		}
		if err := s.holdItems(ctx, tx, fresh); err != nil {
			return err
		}
		for _, p := range fresh { // double clicks within the batch
			if first := firsts[p.key]; p.order == nil && p.refusal == nil {
				if p.refusal = first.refusal; first.order != nil {
					p.repeat(first.order)
				}
			}
		}
		return s.insertOrders(ctx, tx, slice.Filter(fresh, func(p *placing) bool { return p.created }))
	})
}

// dropRepeats answers the requests whose keys have orders, and returns the rest.
func dropRepeats(ctx context.Context, tx *db.Tx, all []*placing) (fresh []*placing, err error) {
	if len(all) == 0 {
		return nil, nil
	}
	rows, err := selectOrders(ctx, tx, "WHERE order_key IN (?)", slice.Map(all, func(p *placing) query.Raw { return p.key }))
	byKey := make(map[query.Raw]*row, len(rows))
	for i := range rows {
		byKey[rows[i].key] = &rows[i]
	}
	for _, p := range all {
		if o := byKey[p.key]; o != nil {
			p.repeat(o)
		} else {
			fresh = append(fresh, p)
		}
	}
	return fresh, err
}

// admit drafts an order for the first good request with each key, and returns those by key.
func (s *Service) admit(ctx context.Context, tx *db.Tx, fresh []*placing, quota *visitorQuota) (map[query.Raw]*placing, error) {
	skus := slice.Map(fresh, func(p *placing) string { return p.SKU })
	slices.Sort(skus)
	rows, err := productRows.Select(ctx, tx, "WHERE sku IN (?)", slices.Compact(skus))
	if err != nil {
		return nil, err
	}
	products := make(map[string]Product, len(rows))
	for _, r := range rows {
		products[r.sku] = r.product()
	}
	if err := quota.readPools(ctx, tx, s.stock, rows); err != nil {
		return nil, err
	}
	firsts, ways, now := make(map[query.Raw]*placing, len(fresh)), s.WaysToPay(), s.now()
	for _, p := range fresh {
		if firsts[p.key] != nil {
			continue
		}
		product := products[p.SKU]
		if p.refusal = s.checkSale(p, product, ways); p.refusal == nil {
			p.refusal = quota.take(p.address, product.Pool)
		}
		if p.refusal == nil {
			firsts[p.key], p.order, p.created = p, s.draft(p, product, cmp.Or(p.PayWith, ways[0]), now), true
		}
	}
	return firsts, nil
}

func (s *Service) checkSale(p *placing, product Product, ways []string) error {
	visitor := p.address != ""
	switch {
	case product.SKU == "" || visitor && !product.Public:
		return notFound("product", p.SKU)
	case p.PayWith == "" || slices.Contains(ways, p.PayWith) || p.PayWith == External && !visitor:
		return cmp.Or(s.canSell(product), product.checkAnswers(p.answers, visitor))
	case !visitor && ways[0] != External:
		ways = append(slices.Clone(ways), External)
	}
	return invalid("pay_with", "must be a way to pay that is configured: %s", strings.Join(ways, " or "))
}

func (s *Service) draft(p *placing, product Product, payWith string, now int64) *row {
	life := s.config.CloseAfter
	if payWith != External {
		life = min(life, codeLife)
	}
	return &row{
		id: s.ids.next(now), status: Pending, key: p.key, secret: rand.Text(),
		sku: product.SKU, name: query.Raw(product.Name), amount: product.Price, pool: product.Pool, provider: product.Provider,
		payWith: payWith, input: query.Raw(p.Input), returnURL: query.Raw(p.ReturnURL), createdAt: now, expiresAt: now + life.Milliseconds(),
	}
}

// holdItems gives each draft its item, or else refuses it.
func (s *Service) holdItems(ctx context.Context, tx *db.Tx, fresh []*placing) error {
	byPool := map[string][]*placing{}
	for _, p := range fresh {
		if p.created && p.order.pool != "" {
			byPool[p.order.pool] = append(byPool[p.order.pool], p)
		}
	}
	var unserved []*placing
	for _, pool := range slices.Sorted(maps.Keys(byPool)) {
		buyers := byPool[pool]
		claims, err := s.stock.Hold(ctx, tx, pool, slice.Map(buyers, func(p *placing) string { return p.order.id })...)
		if err != nil {
			return err
		}
		for i, claim := range claims {
			buyers[i].order.item = claim.Item
		}
		unserved = append(unserved, buyers[len(claims):]...)
	}
	for _, p := range unserved {
		p.order, p.created, p.refusal = nil, false, ErrSoldOut
	}
	// The last item may have just gone to the same key, on another node.
	_, err := dropRepeats(ctx, tx, unserved)
	return err
}

// insertOrders stores drafts, with all that must commit with them.
func (s *Service) insertOrders(ctx context.Context, tx *db.Tx, created []*placing) error {
	if len(created) == 0 {
		return nil
	}
	// Nodes take keys in one order, so that double clicks do not deadlock them.
	slices.SortFunc(created, func(a, b *placing) int { return cmp.Compare(a.key, b.key) })
	rows := slice.Map(created, func(p *placing) row { return *p.order })
	n, err := newOrders.InsertMissing(ctx, tx, rows)
	if err != nil || n < int64(len(rows)) {
		return cmp.Or(err, errRaced)
	}
	if err := addVisitors(ctx, tx, created); err != nil {
		return err
	}
	if err := s.enqueue(ctx, tx, append(codeJobs(rows), closingJobs(rows)...)); err != nil {
		return err
	}
	return s.addTotal(ctx, tx, placingLane, Total{Placed: n})
}
