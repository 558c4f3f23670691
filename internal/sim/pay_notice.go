package sim

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"time"
)

// Forgery is a way in which a notification is false.
type Forgery int

// The forgeries. Those from OtherMerchant on are signed by the channel itself, and are about other money.
const (
	Genuine      Forgery = iota
	StrangersKey         // signed with a key that is not the channel's
	Tampered             // changed after it was signed
	Unsigned
	Probe // the signature begins with WECHATPAY/SIGNTEST/
	OtherMerchant
	OtherApp
	OtherAmount
)

// Forgeries are all the ways to be false.
var Forgeries = []Forgery{StrangersKey, Tampered, Unsigned, Probe, OtherMerchant, OtherApp, OtherAmount}

// signature signs message with sign, or as the forgery has it.
func (f Forgery) signature(sign func(string) string, message string) string {
	switch f {
	case StrangersKey:
		return rsaSign(rsaKey("stranger"), message)
	case Tampered:
		return sign(message + "0")
	case Unsigned:
		return ""
	case Probe:
		const mark = "WECHATPAY/SIGNTEST/"
		return mark + sign(message)[len(mark):]
	}
	return sign(message)
}

// Notice is a payment channel's notification. Sending it again is the channel's retry.
type Notice struct {
	// Event is Alipay's trade_status, or WeChat Pay's event_type.
	Order, Event string
	// URL is the notify_url that the merchant gave.
	URL     string
	Forgery Forgery

	write    func(Forgery) (http.Header, []byte)
	accepted func(status int, body string) bool
}

// Message returns the notification, freshly signed with the channel's present key.
func (n Notice) Message() (http.Header, []byte) { return n.write(n.Forgery) }

// noticeClient waits as long as WeChat Pay does, and follows no redirect.
var noticeClient = &http.Client{
	Timeout: 5 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: 5 * time.Second},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Send posts the notification once, and reports whether the channel would take the answer as a receipt.
func (n Notice) Send(ctx context.Context) (accepted bool, err error) {
	header, body := n.Message()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.URL, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	request.Header = header
	response, err := noticeClient.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 4096))
	return err == nil && n.accepted(response.StatusCode, string(answer)), err
}

// CourierSettings say how badly notifications travel. Shares are from 0 to 1.
type CourierSettings struct {
	Seed   uint64
	Lost   float64 // never sent
	Triple float64 // sent three times at once
	Forged float64 // preceded by a copy with a bad signature
	// Retries are the gaps after each try that was not accepted. The real ones add up to a day.
	Retries []time.Duration
	// Route, if set, chooses where each try goes, as a load balancer would.
	Route func(notifyURL string) string
}

// CourierCounts say what became of notifications.
type CourierCounts struct {
	Notices, Lost, Repeats, Forged int
	Pending                        int // notifications that are still being sent
	Abandoned                      int // copies that no try delivered
	ForgeriesAccepted              int
}

// Courier delivers notifications in the background.
type Courier struct {
	settings CourierSettings
	ctx      context.Context
	stop     context.CancelFunc
	sending  sync.WaitGroup

	mu     sync.Mutex
	dice   dice
	counts CourierCounts
}

// NewCourier returns a courier, which works until it is closed.
func NewCourier(settings CourierSettings) *Courier {
	c := &Courier{settings: settings, dice: dice{seed: settings.Seed}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// Close drops what has not been delivered.
func (c *Courier) Close() {
	c.count(func(*CourierCounts) { c.stop() })
	c.sending.Wait()
}

// Counts returns a copy of the counters.
func (c *Courier) Counts() (counts CourierCounts) {
	c.count(func(now *CourierCounts) { counts = *now })
	return counts
}

func (c *Courier) count(change func(*CourierCounts)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.counts)
}

// Deliver starts a notification on its way. It suits [PayChannel.OnNotice].
func (c *Courier) Deliver(n Notice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	copies := []int{1, 0, 3}[c.dice.roll(n.Order, c.settings.Lost, c.settings.Triple)]
	forged, each := n, c.settings.Forged/4
	forged.Forgery = Forgery(c.dice.roll(n.Order, each, each, each, each))
	c.counts.Notices++
	c.counts.Pending++
	c.counts.Lost += max(1-copies, 0)
	c.counts.Repeats += max(copies-1, 0)
	c.sending.Go(func() {
		defer c.count(func(counts *CourierCounts) { counts.Pending-- })
		if forged.Forgery != Genuine {
			c.count(func(counts *CourierCounts) { counts.Forged++ })
			if c.try(forged) {
				c.count(func(counts *CourierCounts) { counts.ForgeriesAccepted++ })
			}
		}
		var together sync.WaitGroup
		for range copies {
			together.Go(func() { c.insist(n) })
		}
		together.Wait()
	})
}

func (c *Courier) insist(n Notice) {
	for retries := c.settings.Retries; !c.try(n); retries = retries[1:] {
		if len(retries) == 0 {
			c.count(func(counts *CourierCounts) { counts.Abandoned++ })
			return
		}
		select {
		case <-time.After(retries[0]):
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *Courier) try(n Notice) bool {
	if c.settings.Route != nil {
		n.URL = c.settings.Route(n.URL)
	}
	accepted, _ := n.Send(c.ctx) // to a channel, no answer is one more kind of refusal
	return accepted
}
