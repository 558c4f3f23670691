package shop

import (
	"fmt"
	"net/netip"
	"testing"
	"time"
)

func TestPacer(t *testing.T) {
	p, one, other := newPacer(), netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
	start := time.Now()
	for i := range postBurst {
		if !p.allow(one, fmt.Sprint(i), start) {
			t.Fatalf("form %d was refused", i)
		}
	}
	switch {
	case p.allow(one, "new", start):
		t.Error("a form past the burst was allowed")
	case !p.allow(one, fmt.Sprint(postBurst-1), start):
		t.Error("another click on the last form was refused")
	case !p.allow(other, "new", start):
		t.Error("another visitor was refused")
	case !p.allow(one, "new", start.Add(postGap)):
		t.Error("waiting did not help")
	}
}
