package wechat

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// The endpoints, as Error.Op and [Account.Quota] name them.
const (
	PathToken     = "/cgi-bin/stable_token"
	PathPublished = "/cgi-bin/freepublish/batchget"
	PathMessage   = "/cgi-bin/freepublish/getarticle"
	PathDay       = "/datacube/getarticletotaldetail"
	PathQuota     = "/cgi-bin/openapi/quota/get"
)

const (
	maxAPIReply = 64 << 20 // twenty messages of eight long articles
	apiTimeout  = time.Minute
	maxDetail   = 300 // characters
)

// call posts to an endpoint, and once more with a fresh token if the first is rejected.
func (a *Account) call(ctx context.Context, path string, request, result any) error {
	rejected := ""
	for {
		g, e := a.token(ctx)
		if e != nil {
			return e
		}
		if e = a.post(ctx, path, g.token, request, result); e == nil {
			return nil
		}
		if e.Kind != KindToken {
			return e
		}
		a.discard(g, g.token == rejected)
		if rejected != "" {
			return e
		}
		rejected = g.token
	}
}

// post makes one request. Its error is cleared of secrets, which a gateway may echo.
func (a *Account) post(ctx context.Context, path, token string, request, result any) *Error {
	e := a.client.post(ctx, path, token, request, result)
	if e == nil {
		return nil
	}
	for _, secret := range []string{token, url.QueryEscape(token), a.secret} {
		if secret != "" {
			e.Detail = strings.ReplaceAll(e.Detail, secret, "[hidden]")
		}
	}
	if detail := []rune(e.Detail); len(detail) > maxDetail {
		e.Detail = string(detail[:maxDetail]) + "…"
	}
	return e
}

// post follows no redirect, which would take the secret elsewhere, and ignores the reply's Content-Type, which is often wrong.
func (c *Client) post(ctx context.Context, path, token string, request, result any) *Error {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	body, err := json.Marshal(request)
	if err != nil {
		return failure(Permanent, KindBadRequest, path, err.Error())
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+apiHost+path, bytes.NewReader(body))
	if err != nil {
		return failure(Permanent, KindBadRequest, path, err.Error())
	}
	if token != "" {
		r.URL.RawQuery = "access_token=" + url.QueryEscape(token)
	}
	r.Header.Set("Content-Type", "application/json")
	reply, e := c.exchange(purpose{op: path, size: maxAPIReply}, r)
	if e != nil {
		return e
	}
	var status struct {
		Code    int    `json:"errcode"`
		Message string `json:"errmsg"`
	}
	err = json.Unmarshal(reply.body, &status)
	switch {
	case status.Code != 0:
		return codeError(path, status.Code, status.Message, c.now())
	case reply.status != http.StatusOK:
		return c.statusError(path, reply)
	case err == nil:
		err = json.Unmarshal(reply.body, result)
	}
	if err != nil {
		return failure(Passing, KindReply, path, "the reply is not the expected JSON: "+err.Error())
	}
	return nil
}

// incomplete is for JSON that lacks its main field, and must not pass for an empty result.
func incomplete(path, field string) *Error {
	return failure(Passing, KindReply, path, "the reply has no "+field)
}

// Quota is an endpoint's allowance for today.
type Quota struct {
	Limit  int `json:"daily_limit"`
	Used   int `json:"used"`
	Remain int `json:"remain"`
}

// Quota reads the allowance of an endpoint, such as [PathPublished].
func (a *Account) Quota(ctx context.Context, path string) (Quota, error) {
	request := struct {
		Path string `json:"cgi_path"`
	}{path}
	var reply struct {
		Quota *Quota `json:"quota"`
	}
	if err := a.call(ctx, PathQuota, request, &reply); err != nil {
		return Quota{}, err
	}
	if reply.Quota == nil {
		return Quota{}, incomplete(PathQuota, "quota")
	}
	return *reply.Quota, nil
}
