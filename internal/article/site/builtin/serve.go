package builtin

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// Authors' layouts are inline styles. Nothing else may load or run, but copied media and Tencent Video's player.
const policy = "default-src 'none'; img-src 'self' data:; media-src 'self'; style-src 'unsafe-inline'; " +
	"frame-src https://v.qq.com; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"

// refusal is an HTTP status, answered by a page that explains it.
type refusal int

func (r refusal) Error() string { return http.StatusText(int(r)) }

const notFound = refusal(http.StatusNotFound)

// visit is one request.
type visit struct {
	*Server
	w             http.ResponseWriter
	r             *http.Request
	site, channel string
	config        Config
	channels      []channelRow
}

// Handler serves the paths that begin with /site/.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(*visit) error{
		"/site/{$}":                       (*visit).directory,
		"/site/{site}":                    (*visit).addSlash,
		"/site/{site}/{$}":                (*visit).list,
		"/site/{site}/feed.xml":           (*visit).feed,
		"/site/{site}/sitemap.xml":        (*visit).sitemap,
		"/site/{site}/{channel}":          (*visit).addSlash,
		"/site/{site}/{channel}/{$}":      (*visit).list,
		"/site/{site}/{channel}/feed.xml": (*visit).feed,
		"/site/{site}/{channel}/{slug}":   (*visit).article,
		"/":                               func(*visit) error { return notFound },
	} {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Referrer-Policy", "strict-origin-when-cross-origin")
			// A withdrawal must show at once, and no shared cache may keep what was made from a request's Host.
			w.Header().Set("Cache-Control", "private, no-cache")
			v := &visit{Server: s, w: w, r: r}
			err := v.locate()
			if err == nil {
				err = answer(v)
			}
			if err != nil && r.Context().Err() == nil {
				v.fail(err)
			}
		})
	}
	return mux
}

// locate finds the site and the channel that the path names.
func (v *visit) locate() (err error) {
	site, channel := v.r.PathValue("site"), v.r.PathValue("channel")
	if site == "" {
		return nil
	}
	config, known := v.sites[site]
	if !known {
		return notFound
	}
	v.site, v.config = site, config
	if v.channels, err = v.channelsOf(v.r.Context(), site); err != nil || channel == "" {
		return err
	}
	_, known = config.Channels[channel]
	for _, c := range v.channels {
		known = known || c.code == channel
	}
	if !known {
		return notFound
	}
	v.channel = channel
	return nil
}

func (v *visit) fail(err error) {
	status, refused := errors.AsType[refusal](err)
	if !refused {
		v.log.Error("a page of the built-in site could not be read", "site", v.site, "error", err)
		v.w.Header().Set("Retry-After", "5")
		status = http.StatusServiceUnavailable
	}
	page := v.frame()
	page.Title = page.Words.Refusals[status]
	v.w.Header().Set("Content-Type", htmlType)
	v.w.WriteHeader(int(status))
	_ = templates.ExecuteTemplate(v.w, "refusal", page) // it fails only if the visitor has left
}

func (v *visit) addSlash() error {
	http.Redirect(v.w, v.r, v.listPath(v.site, v.channel), http.StatusMovedPermanently)
	return nil
}

func (v *visit) send(contentType string, body []byte) {
	v.w.Header().Set("Content-Type", contentType)
	v.w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(body)))
	http.ServeContent(v.w, v.r, "", time.Time{}, bytes.NewReader(body))
}

// number returns the page that is asked for, or 0 if none is.
func (v *visit) number() (int, error) {
	text := v.r.URL.Query().Get("page")
	n, err := strconv.ParseUint(text, 10, 16)
	if text != "" && (err != nil || n == 0) {
		return 0, notFound
	}
	return int(n), nil
}

var plainHost = regexp.MustCompile(`^([\w.-]{1,253}|\[[0-9a-fA-F:.]{2,45}\])(:\d{1,5})?$`)

// base returns what makes a path absolute. Forwarding headers are anyone's to send, so they do not count.
func (v *visit) base() (string, error) {
	switch {
	case v.origin != "":
		return v.origin, nil
	case !plainHost.MatchString(v.r.Host):
		return "", refusal(http.StatusBadRequest)
	case v.r.TLS != nil:
		return "https://" + v.r.Host, nil
	}
	return "http://" + v.r.Host, nil
}
