package wechat

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/pawl/pawl/internal/sim"
)

// fakeResolver answers in memory: 10.0.0.1 for names that begin with "private" or "api", and a public address for the rest.
func fakeResolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go answerDNS(server)
		return client, nil
	}}
}

func answerDNS(conn net.Conn) {
	defer conn.Close()
	packet := make([]byte, 1024)
	var message dnsmessage.Message
	if n, err := conn.Read(packet); err != nil || message.Unpack(packet[2:n]) != nil {
		return
	}
	message.Response, message.Authoritative, message.Additionals = true, true, nil
	if q := message.Questions[0]; q.Type == dnsmessage.TypeA {
		address := [4]byte{93, 184, 216, 34}
		if name := q.Name.String(); strings.HasPrefix(name, "private") || strings.HasPrefix(name, "api") {
			address = [4]byte{10, 0, 0, 1}
		}
		message.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: address}}}
	}
	packet, _ = message.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...))
}

func wantDial(t *testing.T, err error, address string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), errWouldDial.Error()+"\n"+address) {
		t.Errorf("got %v, want a dial of %s", err, address)
	}
}

// redirecting plays a WeChat whose every link leads to the parameter "to".
func redirecting(t *testing.T) *Client {
	return relayTo(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", strings.TrimPrefix(r.URL.RawQuery, "to="))
		w.WriteHeader(http.StatusFound)
	})
}

func TestMediaReachOnlyPublicAddresses(t *testing.T) {
	client := redirecting(t)
	for _, link := range []string{
		"http://127.0.0.1/", "http://10.0.0.1/", "http://192.168.1.1/", "http://169.254.169.254/", "http://100.100.100.200/", "http://0.0.0.0/",
		"http://[::1]/", "http://[::ffff:10.0.0.1]/", "http://[fd00::1]/", "http://[64:ff9b::a00:1]/", "http://[::1%25.qpic.cn]/",
		"https://private.example/", "http://private.qpic.cn.example/", "http://privateqpic.cn/", "http://mmbiz.qpic.cn@private.example/",
		"http://public.example:6379/", "https://mmbiz.qpic.cn:8443/", "http://user:password@public.example/",
		"file:///etc/hostname", "ftp://public.example/", "data:image/png;base64,AAAA", client.via.String(),
	} {
		t.Run(link, func(t *testing.T) {
			_ = wantError(t, errorOf(client.Media(t.Context(), link)), Permanent, KindForbidden)
			_ = wantError(t, errorOf(client.Media(t.Context(), "https://mmbiz.qpic.cn/?to="+link)), Permanent, KindForbidden)
		})
	}
	wantDial(t, errorOf(client.Media(t.Context(), "http://public.example/")), "93.184.216.34:80")
	wantDial(t, errorOf(client.Media(t.Context(), "https://mmbiz.qpic.cn/?to=https://public.example/")), "93.184.216.34:443")
}

func TestPagesStayOnWeChat(t *testing.T) {
	client := redirecting(t)
	for _, link := range []string{"https://public.example/s/a", "https://mp.weixin.qq.com.example/s/a", "https://api.weixin.qq.com/", "http://10.0.0.1/"} {
		_ = wantError(t, errorOf(client.Page(t.Context(), link)), Permanent, KindForbidden)
		_ = wantError(t, errorOf(client.Page(t.Context(), somePage+"?to="+link)), Permanent, KindForbidden)
	}
	endless := relayTo(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/s/again", http.StatusFound) })
	_ = wantError(t, errorOf(endless.Page(t.Context(), somePage)), Passing, KindReply)
}

func TestWithoutViaWeChatIsCalledOverHTTPS(t *testing.T) {
	client := sealedClient(t, Options{})
	wantDial(t, client.Account("wx1", cannedSecret).Check(t.Context()), "10.0.0.1:443") // a gateway, as some networks have
	wantDial(t, errorOf(client.Page(t.Context(), "http://mp.weixin.qq.com/s/abc")), "93.184.216.34:443")
	wantDial(t, errorOf(client.Media(t.Context(), "http://mmbiz.qpic.cn:80/a")), "93.184.216.34:443")
	// The variables are read once for the process, so setting them here would prove nothing.
	if client.public.Proxy != nil || client.trusted.Proxy != nil {
		t.Error("a proxy would hide addresses from the guard")
	}
}

func TestRequestsAsTheRelaySeesThem(t *testing.T) {
	seen := make(chan string, 10)
	via := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- strings.TrimSpace(r.Method + " " + r.Host + " " + r.RequestURI + " " + string(body))
		if user, password, _ := r.BasicAuth(); user != "u" || password != "p" || r.Referer() != "" || r.Method == http.MethodGet && r.UserAgent() != userAgent {
			t.Errorf("headers %v", r.Header)
		}
		if r.Host == "mmbiz.qpic.cn" {
			http.Redirect(w, r, "//wx.qlogo.cn/b", http.StatusMovedPermanently)
			return
		}
		answering(`{"access_token":"T","expires_in":7200,"total_count":0,"list":[],"getalbum_resp":{}}`)(w, r)
	})
	client := sealedClient(t, Options{Via: strings.Replace(via, "//", "//u:p@", 1) + "/relay/"})
	api := client.Account("wx1", "S")
	must(t, errorOf(api.Published(t.Context(), 40, false)))
	must(t, errorOf(api.Day(t.Context(), noon)))
	must(t, errorOf(client.Page(t.Context(), "http://MP.weixin.qq.com/s?__biz=Mw==&mid=1&x=a b#rd")))
	must(t, errorOf(client.Album(t.Context(), "Mw==", "7", "5_2")))
	_ = wantError(t, errorOf(client.Media(t.Context(), sim.WeChatImage("a"))), Permanent, KindNotMedia)
	close(seen)
	var got []string
	for request := range seen {
		got = append(got, request)
	}
	if !slices.Equal(got, []string{
		`POST api.weixin.qq.com /relay/cgi-bin/stable_token {"grant_type":"client_credential","appid":"wx1","secret":"S"}`,
		`POST api.weixin.qq.com /relay/cgi-bin/freepublish/batchget?access_token=T {"offset":40,"count":20,"no_content":1}`,
		`POST api.weixin.qq.com /relay/datacube/getarticletotaldetail?access_token=T {"begin_date":"2026-03-10","end_date":"2026-03-10"}`,
		`GET mp.weixin.qq.com /relay/s?__biz=Mw==&mid=1&x=a%20b`,
		`GET mp.weixin.qq.com /relay/mp/appmsgalbum?__biz=Mw%3D%3D&action=getalbum&album_id=7&begin_itemidx=2&begin_msgid=5&count=20&f=json`,
		`GET mmbiz.qpic.cn /relay/mmbiz_jpg/a/640?wx_fmt=jpeg&from=appmsg`,
		`GET wx.qlogo.cn /relay/b`,
	}) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestBadAddressesInSettingsAreRefusedAndNotQuoted(t *testing.T) {
	for _, bad := range []string{"relay:9000", "ftp://u:SECRET@relay", "http://u:SECRET@relay:port", "http://"} {
		for _, err := range []error{errorOf(New(Options{Via: bad})), errorOf(NewForwarder(bad))} {
			if err == nil || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("%s: %v", bad, err)
			}
		}
	}
}
