package site

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/webhook"
)

// maxURL keeps a state under its limit.
const maxURL = 2000

type webhookSite struct {
	place
	address string
	sender  *webhook.Sender
}

type webhookState struct {
	// MessageID goes with the version whose digest is Version. Answered says that it arrived.
	MessageID string `json:"id"`
	Version   string `json:"version"`
	Action    string `json:"action"`
	Answered  bool   `json:"answered,omitzero"`
	// Live says that the receiver has acknowledged the article, and was sent no withdrawal since.
	Live bool   `json:"live,omitzero"`
	URL  string `json:"url,omitzero"`
}

type message struct {
	Action      string    `json:"action"`
	InfoID      string    `json:"infoId"`
	Channel     string    `json:"channel"`
	Title       string    `json:"title"`
	HTML        string    `json:"html"`
	Cover       string    `json:"cover"`
	Images      []string  `json:"images"`
	Account     string    `json:"webappcode"`
	Site        string    `json:"site"`
	Author      string    `json:"author"`
	Summary     string    `json:"summary"`
	SourceURL   string    `json:"sourceUrl"`
	PublishedAt time.Time `json:"publishedAt,omitzero"`
	Draft       bool      `json:"draft"`
}

func newWebhook(at place, config Webhook) (Publisher, error) {
	sender, err := config.sender()
	if err != nil {
		return nil, err
	}
	at.closers = append(at.closers, sender.Close)
	return &webhookSite{at, config.URL, sender}, nil
}

func (w *webhookSite) message(post Post) message {
	return message{
		InfoID: post.ID, Channel: post.Channel, Title: post.Title, Account: post.Account, Site: w.code, Author: post.Author,
		Summary: post.Summary, SourceURL: post.SourceURL, PublishedAt: post.PublishedAt.In(w.options.Location), Draft: post.Draft,
	}
}

func (w *webhookSite) Publish(ctx context.Context, post Post, attempt Attempt) (Result, error) {
	stored, err := attempt.states()
	if err := cmp.Or(err, post.check()); err != nil {
		return Result{}, err
	}
	m := w.message(post)
	if m.Action = "publish"; stored.Webhook.Live {
		m.Action = "update"
	}
	m.Cover = post.address(post.Cover, w.served)
	if m.HTML, m.Images, err = post.render(w.served); err != nil {
		return Result{}, err
	}
	result, err := w.send(ctx, post, m, stored.Webhook, attempt)
	result.Warnings = w.servedWarnings(post)
	return result, err
}

func (w *webhookSite) Withdraw(ctx context.Context, post Post, attempt Attempt) (Result, error) {
	stored, err := attempt.states()
	if err != nil || stored.Webhook.MessageID == "" {
		return Result{State: attempt.State}, err
	}
	m := w.message(post)
	m.Action, post.Media = "withdraw", nil
	stored.Webhook.Live, stored.Webhook.URL = false, ""
	return w.send(ctx, post, m, stored.Webhook, attempt)
}

// send gives each version an id, which is stored before the version is first sent.
func (w *webhookSite) send(ctx context.Context, post Post, m message, state webhookState, attempt Attempt) (Result, error) {
	action, withdrawing := m.Action, m.Action == "withdraw"
	if !withdrawing {
		m.Action = "" // an update that says what was published is no new version
	}
	body, err := json.Marshal(m, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return Result{}, permanent("write the message: %w", err)
	}
	if version := fmt.Sprintf("%.16x", sha256.Sum256(body)); version != state.Version || state.Answered && attempt.Force {
		state.MessageID, state.Version, state.Action, state.Answered = "msg_"+rand.Text(), version, action, false
	}
	if state.Answered {
		return Result{State: attempt.State, URL: state.URL}, nil
	}
	// The receiver may fetch the pictures before it answers.
	err = attempt.Checkpoint(ctx, func(ctx context.Context, tx *db.Tx) (State, error) {
		return states{Webhook: state}.encode(), w.show(ctx, tx, post, post.files())
	})
	if err != nil {
		return Result{}, err
	}
	m.Action = state.Action
	body, _ = json.Marshal(m, jsontext.AllowInvalidUTF8(true))
	reply, err := w.sender.Send(ctx, state.MessageID, body, nil)
	if err != nil {
		return Result{}, explainCall(err)
	}
	var answer struct {
		URL string `json:"url"`
	}
	if !withdrawing && json.Unmarshal(reply.Body, &answer) == nil && isLink(answer.URL) {
		state.URL = answer.URL
	}
	state.Answered, state.Live = true, !withdrawing
	return Result{State: states{Webhook: state}.encode(), URL: state.URL}, nil
}

// isLink accepts a web address or a path, and so nothing that would run if it were clicked.
func isLink(text string) bool {
	return len(text) <= maxURL && (webAddress("", text) == nil || strings.HasPrefix(text, "/"))
}

func explainCall(err error) error {
	failure, ok := errors.AsType[*webhook.Error](err)
	if !ok {
		return err
	}
	return &Error{Err: err, Permanent: failure.Status == http.StatusGone, Down: failure.Unreachable || isOutage(failure.Status)}
}

func isOutage(status int) bool {
	return status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests
}

// Check only connects, since a receiver would take any message for an article.
func (w *webhookSite) Check(ctx context.Context, channel string) error {
	u, err := url.Parse(w.address)
	if err := cmp.Or(err, checkChannel(channel)); err != nil {
		return err
	}
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: u}); proxy != nil {
		return nil
	}
	dialer := net.Dialer{Timeout: 10 * time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return down("the webhook cannot be reached: %w", err)
	}
	return conn.Close()
}
