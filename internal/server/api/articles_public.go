package api

import (
	"errors"
	"net/http"
	"time"

	"github.com/pawl/pawl/internal/article/wechat"
)

func (a *API) publicArticleRoutes() {
	a.add(anyone, &route{pattern: "GET /cb/wechat/{account}", id: "checkWeChatCallback", summary: "Answer WeChat's test of the callback URL"}, nil, nil,
		func(c *call) error {
			echo, err := a.Articles.CheckURL(c.ctx, c.path("account"), c.request.URL.Query())
			return c.answerWeChat(wechat.Reply{Status: http.StatusOK, ContentType: "text/plain; charset=utf-8", Body: []byte(echo)}, err)
		})
	a.add(anyone, &route{pattern: "POST /cb/wechat/{account}", id: "receiveWeChatCallback", summary: "Take an Official Account's signed callback"}, nil, nil,
		func(c *call) error { return c.answerWeChat(a.Articles.Receive(c.ctx, c.path("account"), c.request)) })
	a.serveFiles("GET /site/", a.Articles.Sites().Handler())
	a.serveFiles("GET /media/", a.Articles.Sites().Media().Handler())
}

func (c *call) answerWeChat(reply wechat.Reply, err error) error {
	switch {
	case errors.Is(err, wechat.ErrSignature):
		return refusal(http.StatusForbidden, "%v", err)
	case errors.Is(err, wechat.ErrBodyTooLarge):
		return refusal(http.StatusRequestEntityTooLarge, "%v", err)
	case errors.Is(err, wechat.ErrUnreadable):
		return refusal(http.StatusBadRequest, "%v", err)
	case err != nil:
		return err
	}
	c.status = reply.Status
	c.limitWriting()
	reply.Send(c.writer)
	return nil
}

// fileTimeout lets a slow reader fetch a large file.
const fileTimeout = 10 * time.Minute

// serveFiles serves pages for browsers on both ports. They are no part of the API's description.
func (a *API) serveFiles(pattern string, handler http.Handler) {
	served := a.serve(&route{pattern: pattern, access: anyone, status: http.StatusOK}, func(c *call) error {
		_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Now().Add(fileTimeout))
		handler.ServeHTTP(statusNoter{c.writer, &c.status}, c.request)
		return nil
	})
	a.Main.Handle(pattern, served)
	a.Public.Handle(pattern, served)
}

// statusNoter lets the metrics see a status.
type statusNoter struct {
	http.ResponseWriter
	status *int
}

func (w statusNoter) WriteHeader(status int) {
	*w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w statusNoter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
