package wechat

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/sim"
)

func (w *world) wantTokens(t *testing.T, fetched, forced int) {
	t.Helper()
	if counts := w.Counts(); counts.API[PathToken] != fetched || counts.ForcedTokens != forced {
		t.Fatalf("%d fetches, %d forced; want %d, %d", counts.API[PathToken], counts.ForcedTokens, fetched, forced)
	}
}

func (w *world) list(t *testing.T) error { return errorOf(w.api.Published(t.Context(), 0, false)) }

func TestConcurrentCallersShareEachFetch(t *testing.T) {
	w := newWorld(t)
	for round := range 2 {
		var callers sync.WaitGroup
		for range 30 {
			callers.Go(func() {
				if err := w.list(t); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		w.wantTokens(t, round+1, 0)
		w.official.RevokeTokens()
	}
}

func TestTokenIsRenewedBeforeItExpires(t *testing.T) {
	w := newWorld(t)
	// Another system got the token, so only 20 minutes of it are left.
	must(t, w.client.Account(w.official.AppID, w.official.Secret).Check(t.Context()))
	w.advance(100 * time.Minute)
	for _, step := range []struct {
		wait    time.Duration
		fetched int
	}{{0, 2}, {15 * time.Minute, 2}, {2 * time.Minute, 3}, {time.Hour, 3}} {
		w.advance(step.wait)
		must(t, w.list(t))
		w.wantTokens(t, step.fetched, 0)
	}
	if calls := w.Counts().API[PathPublished]; calls != 4 {
		t.Errorf("%d calls: one was made with a dead token", calls)
	}
}

func TestRejectedTokenIsRetriedOnce(t *testing.T) {
	w := newWorld(t)
	for _, code := range []int{40001, 40014, 42001} {
		w.official.Fail(PathPublished, code, 1)
		must(t, w.list(t))
	}
	w.wantTokens(t, 4, 0)
	w.official.Fail(PathPublished, 40001, -1)
	_ = wantError(t, w.list(t), Passing, KindToken)
	if calls := w.Counts().API[PathPublished]; calls != 8 {
		t.Errorf("%d calls, want two for each of four", calls)
	}
}

func TestRefreshIsForcedOnlyWhenWeChatIsStuckAndThenRarely(t *testing.T) {
	w := newWorld(t)
	w.Set(func(s *sim.WeChatSettings) { s.StaleStableToken = true })
	must(t, w.list(t))
	w.official.RevokeTokens()
	_ = wantError(t, w.list(t), Passing, KindToken)
	w.wantTokens(t, 2, 0)
	must(t, w.list(t))
	w.wantTokens(t, 3, 1)

	w.official.RevokeTokens()
	for range 5 {
		w.advance(time.Minute)
		_ = wantError(t, w.list(t), Passing, KindToken)
	}
	if forced := w.Counts().ForcedTokens; forced != 1 {
		t.Errorf("forced %d times", forced)
	}
}

func TestFailedFetchIsNotRemembered(t *testing.T) {
	w := newWorld(t)
	w.official.Fail(PathToken, -1, 1)
	_ = wantError(t, w.list(t), Passing, KindBusy)
	must(t, w.list(t))
}

func TestCallerWhoLeavesDoesNotCancelTheFetch(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	release := make(chan struct{})
	var fetches atomic.Int32
	api := relayTo(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == PathToken {
			fetches.Add(1)
			leave()
			<-release
		}
		answering(`{"access_token":"abc","expires_in":7200,"total_count":0}`)(w, r)
	}).Account("wx1", cannedSecret)
	err := errorOf(api.Published(ctx, 0, false))
	close(release)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	must(t, errorOf(api.Published(t.Context(), 0, false)))
	if fetches.Load() != 1 {
		t.Errorf("%d fetches", fetches.Load())
	}
}
