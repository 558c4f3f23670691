package config

import "cmp"

func (c *Config) checkAlerts() error { return cmp.Or(c.Alerts.Check(), c.Alerting.Check()) }
