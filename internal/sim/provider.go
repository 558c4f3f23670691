package sim

import (
	"encoding/json"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"
)

// ProviderQueryPath is where a provider is asked about an order. Any other path takes orders.
const ProviderQueryPath = "/query"

// ProviderMood is how a provider treats one call.
type ProviderMood int

// The moods.
const (
	ProviderWorks        ProviderMood = iota
	ProviderFails                     // answers failed, with no effect
	ProviderSilentBefore              // never answers, with no effect
	ProviderSilentAfter               // never answers, after the effect
	ProviderBreaksAfter               // answers 502, after the effect
	ProviderDefers                    // answers pending, and has the effect after another delay
	ProviderForgets                   // has the effect, and from then on answers unknown
)

// ProviderSettings are a provider's nature, and the shares of calls, from 0 to 1, that meet each mood.
type ProviderSettings struct {
	// Idempotent has it drop a repeated order. Otherwise each call that works has an effect.
	Idempotent bool
	// Delay is the mean time before the effect. One call in a hundred takes two and a half times that.
	Delay time.Duration

	Seed                                                           uint64
	Fails, SilentBefore, SilentAfter, BreaksAfter, Defers, Forgets float64
	// Mood, if set, replaces the shares. It is told how many calls the order has had, with this one.
	Mood func(order ProviderOrder, calls int) ProviderMood
}

// ProviderOrder is the body of a call.
type ProviderOrder struct {
	ID    string          `json:"order_id"`
	SKU   string          `json:"sku"`
	Input json.RawMessage `json:"input"`
	Item  string          `json:"item"`
}

// ProviderCounts say what a provider was asked, and what it did.
type ProviderCounts struct {
	Calls, Effects map[string]int      // by order
	Items          map[string][]string // for each item, the order of each effect
	Moods          map[ProviderMood]int
	Queries        int
	AtOnce         int // the most calls that were in hand together
	Rejected       int // requests with a bad signature, body or Idempotency-Key
}

// Provider is a slow upstream that tops up accounts. As a real one does, it goes on with a call
// whose sender has hung up. It is safe for concurrent use.
type Provider struct {
	endpoint *Webhook

	mu        sync.Mutex
	settings  ProviderSettings
	dice      dice
	counts    ProviderCounts
	inHand    int
	working   map[string]int
	forgotten map[string]bool
}

// NewProvider returns a provider with a secret of its own.
func NewProvider(settings ProviderSettings) *Provider {
	return &Provider{
		endpoint: NewWebhook(), settings: settings, dice: dice{seed: settings.Seed}, working: map[string]int{}, forgotten: map[string]bool{},
		counts: ProviderCounts{Calls: map[string]int{}, Effects: map[string]int{}, Items: map[string][]string{}, Moods: map[ProviderMood]int{}},
	}
}

// Secret returns what a sender must sign with.
func (p *Provider) Secret() string { return p.endpoint.Secret() }

// ProviderGoods returns what a provider hands over for an order.
func ProviderGoods(order string) string { return "RECEIPT-" + wechatHex(12, order) }

// Set changes the settings, but for the seed.
func (p *Provider) Set(change func(*ProviderSettings)) { p.locked(func() { change(&p.settings) }) }

// Counts returns a copy of the counters.
func (p *Provider) Counts() (c ProviderCounts) {
	p.locked(func() {
		c = p.counts
		c.Calls, c.Effects, c.Items, c.Moods = maps.Clone(c.Calls), maps.Clone(c.Effects), maps.Clone(c.Items), maps.Clone(c.Moods)
	})
	return c
}

func (p *Provider) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil || r.Method != http.MethodPost {
		http.Error(w, "post a whole order", http.StatusBadRequest)
		return
	}
	reject := func(status int, why string) {
		p.locked(func() { p.counts.Rejected++ })
		http.Error(w, why, status)
	}
	var order ProviderOrder
	switch {
	case !p.endpoint.genuine(r.Header, body):
		reject(http.StatusUnauthorized, "bad signature")
	case json.Unmarshal(body, &order) != nil || order.ID == "":
		reject(http.StatusBadRequest, "the body is not an order")
	case r.URL.Path == ProviderQueryPath:
		p.locked(func() { p.counts.Queries++ })
		p.report(w, order.ID)
	case order.SKU == "" || r.Header.Get("Idempotency-Key") != order.ID:
		reject(http.StatusBadRequest, "an order needs a sku, and its id as the Idempotency-Key")
	default:
		p.serveOrder(w, r, order)
	}
}

// report answers with what is true of an order. Of one that had no effect and can have none, that is failed.
func (p *Provider) report(w http.ResponseWriter, order string) {
	answer := map[string]string{"status": "failed"}
	p.locked(func() {
		switch {
		case p.forgotten[order]:
			answer["status"] = "unknown"
		case p.counts.Effects[order] > 0:
			answer["status"], answer["goods"] = "done", ProviderGoods(order)
		case p.working[order] > 0:
			answer["status"] = "pending"
		}
	})
	wechatAnswer{contentType: "application/json", body: string(surely(json.Marshal(answer)))}.send(w)
}

func (p *Provider) serveOrder(w http.ResponseWriter, r *http.Request, order ProviderOrder) {
	mood, delay := p.accept(order)
	defer p.locked(func() { p.inHand-- })
	time.Sleep(delay)
	if mood == ProviderDefers {
		p.report(w, order.ID)
		time.AfterFunc(delay, func() { p.finish(order, mood) })
		return
	}
	switch p.finish(order, mood); mood {
	case ProviderSilentBefore, ProviderSilentAfter:
		<-r.Context().Done()
	case ProviderBreaksAfter:
		http.Error(w, "bad gateway", http.StatusBadGateway)
	default:
		p.report(w, order.ID)
	}
}

func (p *Provider) accept(order ProviderOrder) (mood ProviderMood, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.settings
	p.counts.Calls[order.ID]++
	p.working[order.ID]++
	p.inHand++
	mood = ProviderMood(p.dice.roll(order.ID, s.Fails, s.SilentBefore, s.SilentAfter, s.BreaksAfter, s.Defers, s.Forgets))
	if s.Mood != nil {
		mood = s.Mood(order, p.counts.Calls[order.ID])
	}
	p.counts.Moods[mood]++
	p.counts.AtOnce = max(p.counts.AtOnce, p.inHand)
	// Log-normal, with a mean of 1 and a 99th percentile of 2.5, and cut off at 4.
	const sigma = 0.434
	normal := math.Sqrt2 * math.Erfinv(2*p.dice.share(order.ID)-1)
	return mood, time.Duration(float64(s.Delay) * min(math.Exp(sigma*normal-sigma*sigma/2), 4))
}

func (p *Provider) finish(order ProviderOrder, mood ProviderMood) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.working[order.ID]--
	if mood == ProviderFails || mood == ProviderSilentBefore || p.settings.Idempotent && p.counts.Effects[order.ID] > 0 {
		return
	}
	p.counts.Effects[order.ID]++
	p.forgotten[order.ID] = mood == ProviderForgets
	if order.Item != "" {
		p.counts.Items[order.Item] = append(slices.Clip(p.counts.Items[order.Item]), order.ID)
	}
}
