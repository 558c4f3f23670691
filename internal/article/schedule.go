package article

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/system"
)

// CronTemplate is a common choice of cron.
type CronTemplate struct {
	Name        string `json:"name"`
	Cron        string `json:"cron"`
	Description string `json:"description"`
}

// CronTemplates returns the common choices.
func CronTemplates() []CronTemplate {
	return []CronTemplate{
		{"hourly", "0 0 * * * ?", "Every hour"},
		{"daily", "0 0 2 * * ?", "Every day at 02:00"},
		{"weekly", "0 0 2 * * MON", "Every Monday at 02:00"},
		{"twice_daily", "0 0 2,14 * * ?", "Every day at 02:00 and 14:00"},
		{"half_hourly", "0 0/30 * * * ?", "Every half hour"},
	}
}

func (u Setup) scheduleName() string {
	return system.Prefix + "wechat." + u.Account + ":" + strconv.FormatInt(u.id, 10)
}

func morningName(code string) string { return system.Prefix + "wechat." + code + ":morning" }

// schedule makes an account's schedules agree with its set-ups, even if another node is changing them.
func (s *Service) schedule(ctx context.Context, code string) error {
	for scheduled := []Setup(nil); ; {
		setups, err := readSetups(ctx, s.store, code)
		if err != nil || slices.Equal(setups, scheduled) {
			return err
		}
		for _, u := range setups {
			if err := s.putSchedule(ctx, u.scheduleName(), u.Cron, s.timezone, round{code, u.Source, byCron}); err != nil {
				return err
			}
			if u.Source == "" && s.accounts[code].hasAPI() {
				if err := s.putSchedule(ctx, morningName(code), "0 30 8 * * ?", "Asia/Shanghai", round{code, "", byMorning}); err != nil {
					return err
				}
			}
		}
		scheduled = setups
	}
}

func (s *Service) putSchedule(ctx context.Context, name, cron, zone string, r round) error {
	payload, err := json.Marshal(r)
	if err == nil {
		_, err = s.engine.PutSchedule(system.Allow(ctx), pawl.Schedule{Name: name, Cron: cron, Timezone: zone, Queue: roundQueue, Payload: payload})
	}
	return err
}

// unschedule deletes a set-up's schedules.
func (s *Service) unschedule(ctx context.Context, u Setup) error {
	own := []string{u.scheduleName()}
	if u.Source == "" {
		own = append(own, morningName(u.Account))
	}
	for _, name := range own {
		if err := s.engine.DeleteSchedule(system.Allow(ctx), name); err != nil && !errors.Is(err, pawl.ErrNotFound) {
			return err
		}
	}
	return nil
}
