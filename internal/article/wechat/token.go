package wechat

import (
	"context"
	"sync"
	"time"
)

const (
	// renewEarly lies within a token's last five minutes, in which WeChat gives out the next one.
	renewEarly = 4 * time.Minute
	// forceGap keeps well under the limit of 20 forced refreshes a day.
	forceGap = 2 * time.Hour
)

// Account calls the official API. It holds the token, so keep one for each account.
// It is safe for concurrent use.
type Account struct {
	client        *Client
	appID, secret string

	mu       sync.Mutex
	grant    *grant
	force    bool // the next fetch
	forcedAt time.Time
}

// A grant is one fetch of the token, shared by all who need it. Its fields are set before done is closed.
type grant struct {
	done    chan struct{}
	token   string
	renewAt time.Time // zero after a failure
	err     *Error
}

// Account returns the API of the account with these credentials.
func (c *Client) Account(appID, secret string) *Account {
	return &Account{client: c, appID: appID, secret: secret}
}

// Check asks WeChat for a token, which tests the credentials and the IP allow-list. It spends no list quota.
func (a *Account) Check(ctx context.Context) error {
	if _, e := a.fetch(ctx, false); e != nil {
		return e
	}
	return nil
}

func (a *Account) token(ctx context.Context) (*grant, *Error) {
	g := a.currentGrant(ctx)
	select {
	case <-g.done:
		return g, g.err
	case <-ctx.Done():
		return nil, networkError(ctx, purpose{op: PathToken}, ctx.Err())
	}
}

func (a *Account) currentGrant(ctx context.Context) *grant {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.client.now()
	if a.grant != nil && a.grant.usable(now) {
		return a.grant
	}
	g, force := &grant{done: make(chan struct{})}, a.force
	a.grant, a.force = g, false
	if force {
		a.forcedAt = now
	}
	go func() {
		defer close(g.done)
		var reply tokenReply
		// The first caller may leave while others wait.
		if reply, g.err = a.fetch(context.WithoutCancel(ctx), force); g.err == nil {
			life := time.Duration(reply.Seconds) * time.Second
			g.token, g.renewAt = reply.Token, now.Add(life-min(renewEarly, life/2))
		}
	}()
	return g
}

func (g *grant) usable(now time.Time) bool {
	select {
	case <-g.done:
		return now.Before(g.renewAt)
	default:
		return true
	}
}

// discard forgets a rejected token, unless another caller has replaced it already.
//
// A forced refresh kills the token of every other system on the account. So the next fetch is
// forced only when WeChat is stuck: it rejected a token, gave out the same one, and rejected it again.
func (a *Account) discard(g *grant, stuck bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.grant == g {
		a.grant, a.force = nil, stuck && a.client.now().Sub(a.forcedAt) >= forceGap
	}
}

type tokenReply struct {
	Token   string `json:"access_token"`
	Seconds int64  `json:"expires_in"`
}

func (a *Account) fetch(ctx context.Context, force bool) (tokenReply, *Error) {
	request := struct {
		GrantType string `json:"grant_type"`
		AppID     string `json:"appid"`
		Secret    string `json:"secret"`
		Force     bool   `json:"force_refresh,omitempty"`
	}{"client_credential", a.appID, a.secret, force}
	var reply tokenReply
	if e := a.post(ctx, PathToken, "", request, &reply); e != nil {
		return reply, e
	}
	if reply.Token == "" {
		return reply, incomplete(PathToken, "access_token")
	}
	return reply, nil
}
