package db

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClockFollowsJumpsButNotSlowAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var skew, delay atomic.Int64
		server := func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }
		skew.Store(int64(time.Hour))
		clock, err := followClock(t.Context(), func(context.Context) (time.Time, error) {
			defer time.Sleep(time.Duration(delay.Load()))
			return server(), nil
		})
		if err != nil {
			t.Fatal(err)
		}
		defer clock.stop()
		for _, step := range []struct{ skew, delay time.Duration }{{time.Hour, time.Second}, {-time.Hour, 0}, {time.Minute, 0}} {
			skew.Store(int64(step.skew))
			delay.Store(int64(step.delay))
			time.Sleep(2*clockReadEvery + 2*time.Second)
			if !clock.now().Equal(server()) {
				t.Errorf("with %+v the clock is off by %v", step, clock.now().Sub(server()))
			}
		}
	})
}
