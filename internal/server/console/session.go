package console

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/apikey"
)

const signInPath = "/console/sign-in"

func (con *Console) sessionPages() {
	con.handle(anyone, "GET "+signInPath, func(c *call) error {
		if c.query.Has("token") {
			return followLink(c)
		}
		return c.showSignIn(http.StatusOK, "")
	})
	con.handle(anyone, "POST "+signInPath, signIn)
	con.handle(anyone, "POST /console/sign-out", func(c *call) error {
		if err := con.Keys.EndSession(c.ctx, c.cookie(c.sessionCookie())); err != nil {
			return err
		}
		c.setCookie(c.sessionCookie(), "", -time.Second)
		return c.redirect(signInPath)
	})
}

// sessionCookie has the port in its name, since browsers share cookies between a host's ports.
func (c *call) sessionCookie() string {
	if port := (&url.URL{Host: c.request.Host}).Port(); port != "" {
		return "pawl_session_" + port
	}
	return "pawl_session"
}

func (c *call) session() (*apikey.Key, error) {
	token := c.cookie(c.sessionCookie())
	if token == "" {
		return nil, apikey.ErrNoSession
	}
	return c.console.Keys.Session(c.ctx, token)
}

func (c *call) askToSignIn() {
	switch {
	case c.request.Header.Get("HX-Request") != "":
		c.writer.Header().Set("HX-Refresh", "true")
		c.writer.WriteHeader(http.StatusUnauthorized)
	case !c.isGet():
		c.query = url.Values{"next": {c.again()}}
		if err := c.showSignIn(http.StatusUnauthorized, "sign_in.ended"); err != nil {
			c.fail(err)
		}
	case c.here() == Root:
		_ = c.redirect(signInPath)
	default:
		_ = c.redirect(link(signInPath, "next", c.here()))
	}
}

type signInPage struct{ Action, Problem string }

func (c *call) showSignIn(status int, problem string) error {
	c.status = status
	return c.show("sign_in", signInPage{link(signInPath, "next", c.query.Get("next")), problem})
}

func signIn(c *call) error {
	slowed := c.console.failures.hold(c.ctx, c.request.RemoteAddr)
	key, err := c.console.Keys.Verify(c.ctx, c.field("key"))
	switch {
	case errors.Is(err, apikey.ErrUnknownKey) && slowed:
		c.writer.Header().Set("Retry-After", "60")
		return c.showSignIn(http.StatusTooManyRequests, "sign_in.too_many")
	case errors.Is(err, apikey.ErrUnknownKey):
		c.console.failures.add(c.request.RemoteAddr)
		return c.showSignIn(http.StatusUnauthorized, "sign_in.unknown")
	case err != nil:
		return err
	case !readers.allows(key):
		return c.showSignIn(http.StatusForbidden, "sign_in.scope")
	}
	return c.admit(key)
}

func followLink(c *call) error {
	// Link checkers and browsers that fetch ahead must not spend it.
	if c.request.Method == http.MethodHead {
		return nil
	}
	if strings.HasPrefix(c.request.Header.Get("Sec-Purpose"), "prefetch") {
		c.writer.WriteHeader(http.StatusServiceUnavailable)
		return nil
	}
	key, err := c.console.Keys.UseLink(c.ctx, c.query.Get("token"))
	if err == nil {
		return c.admit(key)
	}
	if !errors.Is(err, apikey.ErrNoSession) {
		return err
	}
	if _, err := c.session(); err == nil { // a second click, by the one who spent it
		return c.redirect(Root)
	}
	c.query.Del("token")
	return c.showSignIn(http.StatusUnauthorized, "sign_in.spent")
}

func (c *call) admit(key *apikey.Key) error {
	if old := c.cookie(c.sessionCookie()); old != "" {
		if err := c.console.Keys.EndSession(c.ctx, old); err != nil {
			return err
		}
	}
	token, err := c.console.Keys.StartSession(c.ctx, key)
	if err != nil {
		return err
	}
	c.setCookie(c.sessionCookie(), token, apikey.SessionLife)
	return c.redirect(ownPage(c.query.Get("next")))
}

// ownPage returns address if it is a page of the console, and otherwise the first page.
func ownPage(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, Root) || strings.Contains(u.Path, `\`) || path.Clean(u.Path) != strings.TrimSuffix(u.Path, "/") {
		return Root
	}
	return amend(u.EscapedPath(), u.Query())
}

// overTLS believes a proxy's word, which can only make a cookie stricter.
func overTLS(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
}

func (c *call) cookie(name string) string {
	if cookie, err := c.request.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

// setCookie is Lax, and not Strict, so that a link in an alert finds its reader signed in.
func (c *call) setCookie(name, value string, life time.Duration) {
	http.SetCookie(c.writer, &http.Cookie{
		Name: name, Value: value, Path: Root, MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: overTLS(c.request),
	})
}
