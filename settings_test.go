package pawl

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestSettingsReadAndWriteTheSameJSON(t *testing.T) {
	for _, text := range []string{
		`{}`, `{"retry":[]}`, `{"retry":["1m","5m","1h30m"],"lease":"1.5s","rate":"100/s","retention":"7d"}`,
		`{"retry":{"attempts":10,"first":"1s","factor":1.5,"max":"1h"},"timeout":"24h","concurrency":8,"rate":"10/30s","dead_to":"x"}`,
	} {
		var s Settings
		if err := json.Unmarshal([]byte(text), &s); err != nil || s.Check() != nil {
			t.Fatal(text, err, s.Check())
		}
		if again, _ := json.Marshal(s); string(again) != text {
			t.Errorf("%s came back as %s", text, again)
		}
	}
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"lease":"soon"}`:                    `"soon" is not a duration`,
		`{"lease":"-1s"}`:                     "lease must be from 100ms to 24h",
		`{"rate":"fast"}`:                     `"fast" is not a rate`,
		`{"rate":"0/s"}`:                      "rate must be from 1 to",
		`{"concurrency":-1}`:                  "concurrency must be from 0 to 1000000",
		`{"retry":["1s","-1s"]}`:              "retry[1] must be from 0s",
		`{"retry":{"attempts":1001}}`:         "retry.attempts must be from 1 to 1000",
		`{"retry":{"tries":3}}`:               `unknown field "tries"`,
		`{"retry":{"factor":0.5}}`:            "retry.factor must be from 1 to 100",
		`{"retry":{"first":"1h","max":"1s"}}`: "retry.max must be from 1h",
		`{"dead_to":"a/b"}`:                   "dead_to must be 1 to 128",
	} {
		var s Settings
		err := json.Unmarshal([]byte(text), &s)
		if err == nil {
			err = s.Check()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestBackoffGrowsWithJitterAndNeverOverflows(t *testing.T) {
	policy := RetryPolicy{Attempts: maxAttempts}.withDefaults()
	for attempt, full := range map[int64]time.Duration{1: time.Second, 4: 8 * time.Second, 13: time.Hour, 310: time.Hour, 999: time.Hour} {
		gaps := map[time.Duration]bool{}
		for range 100 {
			gap := policy.gap(attempt)
			if gaps[gap] = true; gap < full*4/5 || gap > full {
				t.Fatalf("attempt %d waits %v, want a little under %v", attempt, gap, full)
			}
		}
		if len(gaps) < 50 {
			t.Errorf("attempt %d has only %d different gaps", attempt, len(gaps))
		}
	}
}

func TestARateHoldsInEveryWindowAndIsNearlyReached(t *testing.T) {
	rate := Rate{100, time.Second}
	var grants []grant
	var starts []int64
	for now := int64(1); now <= 20_000; now += 3 {
		var left int
		if grants, left = rate.allowance(grants, now); left > 0 {
			grants, starts = rate.record(grants, now, 1), append(starts, now)
		}
		if len(grants) > grantsPerPeriod+2 {
			t.Fatalf("the log has %d grants", len(grants))
		}
	}
	for i := rate.Limit; i < len(starts); i++ {
		if starts[i]-starts[i-rate.Limit] < 1000 {
			t.Fatalf("101 jobs started between %d and %d", starts[i-rate.Limit], starts[i])
		}
	}
	if len(starts) < 1940 {
		t.Errorf("only %d of 2000 jobs started", len(starts))
	}
}
