package shop

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"time"

	qr "github.com/piglig/go-qr"

	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
)

// stage is what the checkout page shows: an order's status, with pending told apart further.
type stage string

const (
	preparing stage = "preparing"
	noCode    stage = "no_code"
	payable   stage = "payable"
	elsewhere stage = "elsewhere"
	expired   stage = "expired"
)

// looks has the seconds between a page's looks at its order. Other stages are ends.
var looks = map[stage]int{
	preparing: 1, noCode: 3, payable: 2, elsewhere: 2, expired: 2,
	stage(order.Paid): 1, stage(order.Failed): 10, stage(order.Closed): 10, stage(order.Refunding): 10,
}

func (p *Pages) stageOf(c order.Checkout) stage {
	switch {
	case c.Status != order.Pending:
		return stage(c.Status)
	case !p.Now().Before(c.ExpiresAt):
		return expired
	case c.PayWith == order.External:
		return elsewhere
	case c.QR != "" || c.PayURL != "":
		return payable
	case c.Trouble:
		return noCode
	}
	return preparing
}

// checkout is all that the buyer may see of an order.
type checkout struct {
	frame
	Stage     stage
	ID        string
	Amount    int64
	Answers   []answer
	Goods     string
	ReturnURL string

	// These are set while the order can be paid.
	Prompt, PayURL string
	Code           template.URL
	SecondsLeft    int
}

type answer struct{ Label, Text string }

// Clock is the time left, as the page's script goes on to write it.
func (c checkout) Clock() string {
	return strings.TrimPrefix(fmt.Sprintf("%d:%02d:%02d", c.SecondsLeft/3600, c.SecondsLeft/60%60, c.SecondsLeft%60), "0:")
}

func (p *Pages) showStage(w http.ResponseWriter, r *http.Request) error {
	c, err := p.Orders.Checkout(r.Context(), r.PathValue("token"))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"status":%q,"stage":%q}`, c.Status, p.stageOf(c))
	return nil
}

func (p *Pages) showCheckout(w http.ResponseWriter, r *http.Request) error {
	c, err := p.Orders.Checkout(r.Context(), r.PathValue("token"))
	if err != nil {
		return err
	}
	says, at := wordsFor(r), p.stageOf(c)
	page := checkout{
		frame: frame{Words: says, Title: c.Name, Notice: says.Stages[at], Every: looks[at]},
		Stage: at, ID: c.ID, Amount: c.Amount, Answers: p.answersOf(r, c.Order), Goods: c.Goods,
	}
	if c.Status != order.Pending || at == expired {
		page.ReturnURL = c.ReturnURL
		return render(w, http.StatusOK, "checkout", page)
	}
	page.SecondsLeft = int(c.ExpiresAt.Sub(p.Now()).Round(time.Second).Seconds())
	page.Prompt = map[stage]string{preparing: says.Preparing, noCode: says.NoCode, elsewhere: says.Elsewhere}[at]
	if page.PayURL = c.PayURL; c.QR != "" {
		if page.Code, err = draw(c.QR); err != nil {
			return err
		}
		if page.Prompt = says.ScanWeChat; c.PayWith == pay.Alipay {
			// On a phone, the address in Alipay's code opens its app.
			page.Prompt, page.PayURL = says.ScanAlipay, cmp.Or(c.PayURL, c.QR)
		}
	}
	return render(w, http.StatusOK, "checkout", page)
}

// draw makes a PNG, since a phone can save that and not an SVG.
func draw(text string) (template.URL, error) {
	const scale, quietZone = 12, 4
	code, err := qr.EncodeText(text, qr.Medium)
	if err != nil {
		return "", err
	}
	image, err := code.ToPNGBytes(qr.NewQrCodeImgConfig(scale, quietZone))
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(image)), err
}

// answersOf lets a buyer check what they typed. What a shop's own system adds to an input is not theirs to see.
func (p *Pages) answersOf(r *http.Request, o order.Order) (answers []answer) {
	var given map[string]json.RawMessage
	if json.Unmarshal(o.Input, &given) != nil || len(given) == 0 {
		return nil
	}
	product, _ := p.Orders.Product(r.Context(), o.SKU) // the page does without them if it is gone
	for _, field := range product.Inputs {
		if value, ok := given[field.Name]; ok {
			text := string(value)
			_ = json.Unmarshal(value, &text) // anything but a string is shown as it was written
			answers = append(answers, answer{cmp.Or(field.Label, field.Name), text})
		}
	}
	return answers
}
