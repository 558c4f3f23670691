// Package wechat speaks to WeChat: the official API, public pages, albums, media and callbacks.
//
// It stores nothing, paces nothing, and repeats a request only once, after refreshing a rejected
// token. Every failed request is an [Error], whose [Class] tells the caller's queue what to do.
//
// Links come from articles, so none is trusted. The API and pages are fetched only from WeChat's
// hosts, and media from those or from public addresses. Each redirect is checked like a new link,
// and proxy variables are ignored, since a proxy would hide the address from the check.
package wechat
