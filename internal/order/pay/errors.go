package pay

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// What is known after a call has failed.
var (
	// ErrUnknown means that the call may have taken effect. Query, or repeat it unchanged.
	ErrUnknown = errors.New("the outcome is unknown")
	// ErrLater means that the same call may succeed later.
	ErrLater = errors.New("try again later")
	// ErrRefused means that the call had no effect, and that repeating it will not help.
	ErrRefused = errors.New("refused")
)

// Particular refusals, which also match [ErrRefused].
var (
	ErrPaid   = fmt.Errorf("%w, as the order is paid", ErrRefused)
	ErrClosed = fmt.Errorf("%w, as the trade is closed", ErrRefused)
)

// Error is a failed call. Its text holds no secret.
type Error struct {
	// Call names the provider and what was asked of it.
	Call string
	// Outcome is one of the errors above.
	Outcome error
	// Code is the provider's, if it gave one.
	Code   string
	Detail string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s: %v: %s", e.Call, e.Outcome, Clean(e.Code+" "+e.Detail, 400))
}

func (e *Error) Unwrap() error { return e.Outcome }

// Step is one of the checks that a notification must pass.
type Step string

// The steps. A channel makes those up to StepApp, and its caller the rest.
const (
	StepFormat    Step = "format"
	StepProbe     Step = "probe" // WeChat Pay's deliberately wrong signature: no cause for alarm
	StepTimestamp Step = "timestamp"
	StepSerial    Step = "serial"
	StepSignature Step = "signature"
	StepDecrypt   Step = "decrypt"
	StepContent   Step = "content"
	StepMerchant  Step = "merchant"
	StepApp       Step = "app"
	StepOrder     Step = "order"
	StepAmount    Step = "amount"
)

// AfterSignature reports whether a notification that fails this step is truly the channel's.
func (s Step) AfterSignature() bool {
	return slices.Contains([]Step{StepDecrypt, StepContent, StepMerchant, StepApp, StepOrder, StepAmount}, s)
}

// Rejection is why a notification was refused.
type Rejection struct {
	Step Step
	// Reason is one short line, fit for a log.
	Reason string
	// OrderID is set only once the signature has been verified.
	OrderID string
}

// Reject returns a [*Rejection].
func Reject(step Step, format string, args ...any) *Rejection {
	return &Rejection{Step: step, Reason: Clean(fmt.Sprintf(format, args...), 300)}
}

// For names the order that a verified notification was about.
func (r *Rejection) For(orderID string) *Rejection {
	r.OrderID = Clean(orderID, 64)
	return r
}

func (r *Rejection) Error() string { return fmt.Sprintf("%s check failed: %s", r.Step, r.Reason) }

// Refusal returns the status and the words with which to answer a notification
// that was not accepted. Anyone may read them, so they name the step and no more.
func Refusal(err error) (status int, message string) {
	if rejection, ok := errors.AsType[*Rejection](err); ok {
		return http.StatusBadRequest, string(rejection.Step) + " check failed"
	}
	return http.StatusServiceUnavailable, "not stored: send it again"
}

// Clean returns text as one line of at most limit bytes, less the characters
// that providers refuse: invisible ones, and those of four bytes, such as emoji.
func Clean(text string, limit int) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return r == ' ' || r >= unicode.ReplacementChar || !unicode.IsPrint(r)
	}), " ")
	return strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), limit)], ""))
}

// IsWord reports whether text can be a merchant's or an app's id.
func IsWord(text string) bool { return word.MatchString(text) }

var word = regexp.MustCompile(`^[\w@.+-]{1,128}$`)
