package webhook

import (
	"net/url"
	"testing"
)

func TestRedactHidesATokenHoweverOftenItIsEscaped(t *testing.T) {
	u := &url.URL{Path: "/send", RawQuery: "sign=abc%2Bdef%2Fgh%3D"}
	got := Redact(u, "", "abc+def/gh= abc%2Bdef%2Fgh%3D abc%252Bdef%252Fgh%253D")
	if want := "[hidden] [hidden] [hidden]"; got != want {
		t.Errorf("Redact = %q, want %q", got, want)
	}
}
