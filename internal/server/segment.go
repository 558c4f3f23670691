package server

import (
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/server/api"
)

func (n *node) segmentOptions() *api.SegmentOptions {
	events := &n.config.Events
	return &api.SegmentOptions{
		WriteKeys: events.WriteKeys, Claims: events.Claims(), Topic: config.SegmentTopic, AddressRate: events.AddressRate, KeyRate: events.KeyRate,
	}
}
