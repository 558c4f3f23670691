package apikey

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/input"
)

// Action is something that a key may be allowed to do.
type Action string

// The actions. Admin includes every other.
const (
	Admin   Action = "admin"
	Read    Action = "read"
	Enqueue Action = "enqueue"
	Work    Action = "work"
	Lock    Action = "lock"
	Report  Action = "report"
	Stock   Action = "stock"
	Sync    Action = "sync"
	Order   Action = "order"
	Track   Action = "track"
)

// resourceActions are granted on one resource, as in "work:mail", or on all, as
// in "work:*". A feature adds its own here.
var resourceActions = []Action{Enqueue, Work, Lock, Report, Stock, Sync, Order, Track}

const anyResource = "*"

// lockNames is wider than other names, since a lock's is any text. One that ends
// in * covers all that begin with the rest.
var lockNames = regexp.MustCompile(`^[^\pZ\pC]{1,512}$`)

func (a Action) covers(granted, resource string) bool {
	start, open := strings.CutSuffix(granted, anyResource)
	return granted == resource || open && (start == "" || a == Lock) && strings.HasPrefix(resource, start)
}

// Scope is "admin", "read" or "action:resource".
type Scope string

// On returns the scope that allows the action on a resource, which is empty for Admin and Read.
func (a Action) On(resource string) Scope {
	if resource == "" {
		return Scope(a)
	}
	return Scope(string(a) + ":" + resource)
}

func (s Scope) split() (Action, string) {
	action, resource, _ := strings.Cut(string(s), ":")
	return Action(action), resource
}

func (s Scope) check(field string) error {
	action, resource := s.split()
	if s == Scope(Admin) || s == Scope(Read) || action == Lock && lockNames.MatchString(resource) ||
		slices.Contains(resourceActions, action) && (resource == anyResource || input.CheckName(field, resource) == nil) {
		return nil
	}
	forms := "admin, read"
	for _, action := range resourceActions {
		forms += ", " + string(action.On("NAME"))
	}
	return input.Invalid(field, "must be one of %s, where NAME may be *", forms)
}

// Key is an API key without its secret.
type Key struct {
	Name      string    `json:"name"`
	Scopes    []Scope   `json:"scopes"`
	CreatedAt time.Time `json:"created_at"`

	hash hash
}

// Permit returns [ErrForbidden] unless the key may do action on resource.
func (k *Key) Permit(action Action, resource string) error {
	for _, scope := range k.Scopes {
		if granted, on := scope.split(); granted == Admin || granted == action && action.covers(on, resource) {
			return nil
		}
	}
	return fmt.Errorf("%w: it needs the scope %.200s", ErrForbidden, action.On(resource))
}

// PermitSome returns [ErrForbidden] unless the key may do action on some resource.
func (k *Key) PermitSome(action Action) error {
	for _, scope := range k.Scopes {
		if granted, _ := scope.split(); granted == action {
			return nil
		}
	}
	return k.Permit(action, "NAME")
}
