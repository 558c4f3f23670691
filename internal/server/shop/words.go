package shop

import (
	"net/http"

	"golang.org/x/text/language"
)

// words are all that the pages say, in one language.
type words struct {
	Tag string

	PayWith, Alipay, WeChatPay, Buy                     string
	Confirm, Optional, Required, Invalid                string
	SoldOut, Reserved, TooMany, TooFast                 string
	ScanAlipay, ScanWeChat, OnPhone, OpenAlipay, QRCode string
	Preparing, NoCode, Elsewhere, TimeLeft, Keep        string
	Goods, Copy, Copied, Return, Order                  string

	// Stages has what the checkout page says once there is nothing to pay.
	Stages map[stage]notice
	// Failures is by HTTP status.
	Failures map[int]notice
}

type notice struct{ Title, Text, Tone string }

var english = &words{
	Tag:     "en",
	PayWith: "Pay with", Alipay: "Alipay", WeChatPay: "WeChat Pay", Buy: "Buy",
	Confirm:    "Please check the details, and press Buy.",
	Optional:   "(optional)",
	Required:   "Please fill this in.",
	Invalid:    "This does not look right. Please check it.",
	SoldOut:    "Sold out. Please come back later.",
	TooMany:    "Too many unpaid orders have come from your network. Pay for one, or try again when they have closed.",
	TooFast:    "Too many tries. Please wait a few seconds.",
	Reserved:   "Other buyers are paying for what is left. Please try again in a few minutes.",
	ScanAlipay: "Scan with Alipay to pay", ScanWeChat: "Scan with WeChat to pay",
	OnPhone:    "Scan it with another phone, or open this page on a computer.",
	OpenAlipay: "Pay in Alipay", QRCode: "QR code for payment",
	Preparing: "Preparing your payment…",
	NoCode:    "The payment cannot be started at the moment. This page will try again.",
	Elsewhere: "Waiting for the shop to confirm your payment",
	TimeLeft:  "Time left",
	Keep:      "Keep this page's address: it is your way back to the order. Anyone who has it can see what you bought.",
	Goods:     "Your goods", Copy: "Copy", Copied: "Copied", Return: "Back to the shop", Order: "Order",
	Stages: map[stage]notice{
		expired:     {"The time to pay is over", "If you have just paid, this page will show it shortly.", ""},
		"paid":      {"Payment received", "Your order is on its way. This page updates by itself.", "good"},
		"fulfilled": {"Your order is complete", "", "good"},
		"failed":    {"Your order is delayed", "Your payment was received. The shop will deliver or refund it: please do not pay again.", ""},
		"closed":    {"This order is closed", "If you did pay, you will get the goods or a refund.", ""},
		"refunding": {"Your refund is on its way", "The money goes back the way it came.", ""},
		"refunded":  {"Refunded", "The money has gone back the way it came.", ""},
	},
	Failures: map[int]notice{
		http.StatusBadRequest:         {"The form could not be read", "Please go back and try again.", ""},
		http.StatusNotFound:           {"Nothing is here", "Please check that the address is complete.", ""},
		http.StatusServiceUnavailable: {"The shop is busy", "Please reload this page in a moment. That will not order twice.", ""},
	},
}

var chinese = &words{
	Tag:     "zh-Hans",
	PayWith: "支付方式", Alipay: "支付宝", WeChatPay: "微信支付", Buy: "立即购买",
	Confirm:    "请核对信息，然后点击“立即购买”。",
	Optional:   "（选填）",
	Required:   "请填写此项。",
	Invalid:    "格式不正确，请检查后重填。",
	SoldOut:    "已售罄，请稍后再来。",
	TooMany:    "您所在网络的未支付订单过多。请先完成支付，或等订单关闭后再试。",
	TooFast:    "操作太频繁，请稍等几秒。",
	Reserved:   "剩余库存正被其他买家的订单占用，请几分钟后再试。",
	ScanAlipay: "请用支付宝扫码支付", ScanWeChat: "请用微信扫码支付",
	OnPhone:    "请用另一部手机扫码，或在电脑上打开本页。",
	OpenAlipay: "前往支付宝付款", QRCode: "支付二维码",
	Preparing: "正在准备支付…",
	NoCode:    "暂时无法发起支付，本页会自动重试。",
	Elsewhere: "等待商家确认收款",
	TimeLeft:  "剩余时间",
	Keep:      "请保存本页地址，凭它可再次查看订单。任何人拿到该地址都能看到您购买的内容。",
	Goods:     "您的商品", Copy: "复制", Copied: "已复制", Return: "返回商家", Order: "订单号",
	Stages: map[stage]notice{
		expired:     {"支付时间已过", "如果您刚刚完成支付，本页稍后会显示结果。", ""},
		"paid":      {"支付成功", "正在发货，本页会自动更新。", "good"},
		"fulfilled": {"订单已完成", "", "good"},
		"failed":    {"发货延迟", "已收到您的付款。商家会补发或退款，请勿重复支付。", ""},
		"closed":    {"订单已关闭", "如果您已付款，将会发货或退款。", ""},
		"refunding": {"正在退款", "款项将原路退回。", ""},
		"refunded":  {"已退款", "款项已原路退回。", ""},
	},
	Failures: map[int]notice{
		http.StatusBadRequest:         {"无法读取表单", "请返回后重试。", ""},
		http.StatusNotFound:           {"页面不存在", "请检查地址是否完整。", ""},
		http.StatusServiceUnavailable: {"系统繁忙", "请稍后刷新本页，不会重复下单。", ""},
	},
}

// wordsFor picks the first of the browser's languages that the pages speak.
func wordsFor(r *http.Request) *words {
	accepted, _, _ := language.ParseAcceptLanguage(r.Header.Get("Accept-Language"))
	for _, tag := range accepted {
		switch base, _ := tag.Base(); base.String() {
		case "zh":
			return chinese
		case "en":
			return english
		}
	}
	return english
}
