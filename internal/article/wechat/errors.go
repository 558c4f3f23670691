package wechat

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Class says what to do about an [Error].
type Class string

// The classes of error.
const (
	// Passing is a fault of the network or of a server: retry, and count the attempt.
	Passing Class = "passing"
	// Later means that WeChat asked for a pause of Error.Wait. It is no failed attempt.
	Later Class = "later"
	// QuotaSpent means that this endpoint is closed until Error.Until. It is no failed attempt.
	QuotaSpent Class = "quota_spent"
	// Operator means that a person must act, as Error.Advice says.
	Operator Class = "operator"
	// Permanent means that the same request will never succeed.
	Permanent Class = "permanent"
)

// Kind names the cause of an [Error]. The values are stable: they may be stored, and used to look up translations.
type Kind string

// The kinds of class Operator.
const (
	KindIPNotAllowed      Kind = "ip_not_allowed"     // Error.IP has the address, if WeChat named it
	KindIPAwaitsApproval  Kind = "ip_awaits_approval" // the account's admin has been asked
	KindIPRefused         Kind = "ip_refused"         // by the admin, who cannot be asked again for Error.Wait
	KindBadAppID          Kind = "bad_app_id"
	KindBadSecret         Kind = "bad_secret"
	KindSecretFrozen      Kind = "secret_frozen"
	KindNoPermission      Kind = "no_permission" // for the endpoint Error.Op alone: others may work
	KindAPIBanned         Kind = "api_banned"
	KindAccountRestricted Kind = "account_restricted"
)

// The kinds of class Later and QuotaSpent.
const (
	KindVerification Kind = "verification" // WeChat showed its verification page; never a deletion
	KindRateLimit    Kind = "rate_limit"
	KindNotReady     Kind = "not_ready" // that day's statistics
	KindQuota        Kind = "quota"
)

// The kinds of class Passing.
const (
	KindNetwork Kind = "network"
	KindBusy    Kind = "busy"
	KindToken   Kind = "token" // a fresh token was rejected too
	KindReply   Kind = "reply" // an unexpected status, body or code
)

// The kinds of class Permanent.
const (
	KindNotFound   Kind = "not_found" // no such article_id or album; not known to mean deleted
	KindRetired    Kind = "retired"
	KindBadRequest Kind = "bad_request"
	KindForbidden  Kind = "forbidden" // an address that the outbound guard refuses
	KindTooLarge   Kind = "too_large"
	KindNotMedia   Kind = "not_media"
)

// Error is what every request fails with. It never holds a secret or a token.
// After a cancellation or a timeout it also matches the context's error.
type Error struct {
	Class  Class
	Kind   Kind
	Op     string        // the endpoint's path, or "page", "album" or "media"
	Code   int           // WeChat's errcode, or 0
	Status int           // the HTTP status, if that was the fault
	Detail string        // the cause, or WeChat's own words
	Wait   time.Duration // above zero for Later, QuotaSpent and KindIPRefused
	Until  time.Time     // the end of Wait
	IP     string        // for KindIPNotAllowed

	cause error
}

// AsError returns the [Error] in err's chain, or nil.
func AsError(err error) *Error {
	e, _ := errors.AsType[*Error](err)
	return e
}

func (e *Error) Error() string {
	detail := e.Detail
	if e.Code != 0 {
		detail = fmt.Sprintf("WeChat error %d: %s", e.Code, detail)
	}
	if advice := e.Advice(); advice != "" {
		return fmt.Sprintf("%s (%s: %s)", advice, e.Op, detail)
	}
	return e.Op + ": " + detail
}

func (e *Error) Unwrap() error { return e.cause }

// Advice says in plain English what is wrong and what to do. It is empty unless the class is Operator.
func (e *Error) Advice() string {
	switch e.Kind {
	case KindIPNotAllowed:
		return fmt.Sprintf("WeChat does not allow calls from this server's IP address. Add %s to the IP allow-list (IP白名单) "+
			"in the account's developer settings; it works at once.", cmp.Or(e.IP, "its public address"))
	case KindIPAwaitsApproval:
		return "This server's IP address is new to WeChat. Ask the account's administrator to approve it in the WeChat app, then try again."
	case KindIPRefused:
		return fmt.Sprintf("The account's administrator refused this server's IP address. Try again after %.0f h, and ask them to approve it.", e.Wait.Hours())
	case KindBadAppID:
		return "WeChat does not know this AppID. Copy it from the account's developer settings to app_id, and restart Pawl."
	case KindBadSecret:
		return "WeChat refused the AppSecret. Put the account's current AppSecret in secret, and restart Pawl."
	case KindSecretFrozen:
		return "The AppSecret is frozen. Unfreeze it in the account's developer settings."
	case KindNoPermission:
		return "The account has no permission for this API, which WeChat gives only to verified organisations. " +
			"Have the account verified (微信认证), or use the callback, article links and album links, which need no permission."
	case KindAPIBanned:
		return "WeChat has barred the account from this API. The notices at mp.weixin.qq.com say why, and how to appeal."
	case KindAccountRestricted:
		return "WeChat has restricted or frozen the account. The notices at mp.weixin.qq.com say why, and how to appeal."
	}
	return ""
}

func failure(class Class, kind Kind, op, detail string) *Error {
	return &Error{Class: class, Kind: kind, Op: op, Detail: detail}
}

func (e *Error) waiting(now time.Time, wait time.Duration) *Error {
	e.Wait, e.Until = wait, now.Add(wait)
	return e
}
