package demo

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/sim"
)

func init() { register(func() part { return new(articles) }) }

// articles has a tea shop's Official Account feed the built-in site. Its history is imported,
// and each new article arrives three times: by callback, and pasted as a short and a long link.
// Some images come late, and now and then the author corrects an article.
type articles struct {
	platform *sim.WeChat
	account  *sim.WeChatAccount

	mu sync.Mutex
	// infoIDs has, for each new article, those that its pasted links were given.
	infoIDs [][]string
	repeats int
}

const (
	teaShop = "teashop"
	history = 12
)

func (p *articles) prepare(s *stage) error {
	p.platform = sim.NewWeChat()
	p.account = p.platform.AddAccount("山间茶舍")
	for n := range history {
		draft := sim.WeChatStory(n)
		draft.At = time.Now().AddDate(0, 0, 2*(n-history))
		p.account.Publish(draft)
	}
	via, err := s.simulate(p.platform)
	a := p.account
	s.configure("wechat", "via: %q\npage_rate: 10/s\naccounts: {%s: {app_id: %q, secret: %q, token: %q, aes_key: %q}}", via, teaShop, a.AppID, a.Secret, a.Token, a.AESKey)
	s.configure("wechat", "sites: {tea: {builtin: {title: 山间茶舍, channels: {news: 茶舍日志}}}}")
	return err
}

func (p *articles) play(s *stage) {
	var previous *sim.WeChatArticle
	s.send(12*time.Second, func(n int) error {
		if n == 1 {
			setup := article.Setup{Account: teaShop, Site: "tea", Channel: "news", Cron: "0 0/30 * * * ?", Since: time.Now().AddDate(0, 0, -30).Format(time.DateOnly)}
			if err := s.call(http.MethodPost, "/wechat/sync/setup", setup, nil); err != nil {
				return err
			}
		}
		if n%3 == 0 {
			p.platform.BreakImage(fmt.Sprint("photo-", history+n), 1)
		}
		if n%5 == 0 {
			previous.Edit(func(d *sim.WeChatDraft) { d.Author = "编辑部（已更正）" })
			if err := s.call(http.MethodPost, "/wechat/sync/manual/"+p.infoIDs[n-2][0]+"?force=true", nil, nil); err != nil {
				return err
			}
		}
		message := p.account.MassSend(sim.WeChatStory(history + n))
		previous = message.Articles[0]
		return p.announce(s, message, sim.WeChatMode(n%3))
	})
}

func (p *articles) announce(s *stage, message *sim.WeChatMessage, mode sim.WeChatMode) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := message.Callback(mode).Send(s.working, s.url+"/cb/wechat/"+teaShop); err != nil {
		return err
	}
	var infoIDs []string
	for _, link := range []string{message.Articles[0].ShortURL, message.Articles[0].LongURL} {
		var answer api.Envelope[article.Article]
		if err := s.call(http.MethodPost, "/wechat/sync/articles", article.Submission{URL: link}, &answer); err != nil {
			return err
		}
		infoIDs = append(infoIDs, answer.Data.InfoID)
	}
	p.infoIDs, p.repeats = append(p.infoIDs, infoIDs), p.repeats+len(infoIDs)
	return nil
}

// count looks for each new article in the log, under each of its infoIds, and then on the site.
func (p *articles) count(ctx context.Context, s *stage) ([]line, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var sent []string
	var records []record
	subjects := map[string]string{}
	for n, infoIDs := range p.infoIDs {
		subject := fmt.Sprint("article ", n+1)
		rows, state := map[string]bool{}, pawl.Done
		for _, infoID := range infoIDs {
			var answer api.Envelope[article.Article]
			if err := s.call(http.MethodGet, "/wechat/sync/articles/"+infoID, nil, &answer); err != nil {
				return nil, err
			}
			rows[answer.Data.InfoID], subjects[answer.Data.InfoID] = true, subject
			if answer.Data.Status == article.Failed {
				state = pawl.Dead
			} else if answer.Data.Status != article.Success {
				state = pawl.Running
			}
		}
		// Two rows are right until the short link's page has been read.
		if sent, records = append(sent, subject), append(records, record{subject, state}); len(rows) > 1 && state == pawl.Done {
			records = append(records, record{subject, state})
		}
	}
	posts, err := query.Column[string](ctx, s.store, "SELECT id FROM pawl_site_pages")
	for i, id := range posts {
		posts[i] = subjects[path.Base(id)]
	}
	l := reconcile("articles, from WeChat", sent, records, posts)
	l.repeats = p.repeats
	return []line{l}, err
}
