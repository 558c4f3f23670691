package wechat

import (
	"net/netip"
	"strings"
	"time"
)

type meaning struct {
	class Class
	kind  Kind
}

// meanings go by errcode alone, since the wording of errmsg changes.
var meanings = map[int]meaning{
	-1:    {Passing, KindBusy},
	40001: {Passing, KindToken},
	40014: {Passing, KindToken},
	42001: {Passing, KindToken},

	45011: {Later, KindRateLimit},
	61503: {Later, KindNotReady},
	45009: {QuotaSpent, KindQuota},

	40164: {Operator, KindIPNotAllowed},
	89503: {Operator, KindIPAwaitsApproval},
	89506: {Operator, KindIPRefused},
	89507: {Operator, KindIPRefused},
	40013: {Operator, KindBadAppID},
	41002: {Operator, KindBadAppID},
	40125: {Operator, KindBadSecret},
	41004: {Operator, KindBadSecret},
	40243: {Operator, KindSecretFrozen},
	48001: {Operator, KindNoPermission},
	48004: {Operator, KindAPIBanned},
	50004: {Operator, KindAPIBanned},
	50002: {Operator, KindAccountRestricted},
	50007: {Operator, KindAccountRestricted},

	47009: {Permanent, KindRetired},
	53600: {Permanent, KindNotFound},
	40007: {Permanent, KindNotFound},
	76021: {Permanent, KindNotFound},
	40002: {Permanent, KindBadRequest},
	40004: {Permanent, KindBadRequest},
	41001: {Permanent, KindBadRequest},
	43002: {Permanent, KindBadRequest},
	44002: {Permanent, KindBadRequest},
	47001: {Permanent, KindBadRequest},
	61500: {Permanent, KindBadRequest},
	61501: {Permanent, KindBadRequest},
}

// quotaReset is a little after midnight in China, so that a clock that runs fast does not lose a day.
const quotaReset = 5 * time.Minute

func codeError(path string, code int, message string, now time.Time) *Error {
	m, known := meanings[code]
	switch {
	case !known:
		m = meaning{Passing, KindReply}
	case code == 40001 && path == PathToken:
		m = meaning{Operator, KindBadSecret}
	}
	e := failure(m.class, m.kind, path, message)
	e.Code = code
	switch code {
	case 40164:
		e.IP = firstIP(message)
	case 45011:
		return e.waiting(now, time.Minute)
	case 61503:
		return e.waiting(now, statisticsWait(now))
	case 45009:
		return e.waiting(now, startOfDay(now.Add(-quotaReset)).Add(day+quotaReset).Sub(now))
	case 89507:
		return e.waiting(now, time.Hour)
	case 89506:
		return e.waiting(now, day)
	}
	return e
}

func firstIP(message string) string {
	for word := range strings.FieldsFuncSeq(message, func(r rune) bool { return r == ' ' || r == ',' }) {
		if address, err := netip.ParseAddr(word); err == nil {
			return address.Unmap().WithZone("").String()
		}
	}
	return ""
}
