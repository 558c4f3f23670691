package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect"
)

type connectorsCommand struct{ remoteFlags }

func (*connectorsCommand) Run(r *remote) error {
	return showAll(r, "/v1/connectors", func(all []connect.Health) {
		rows := table{{"NAME", "ROLE", "KIND", "TARGET", "LAG", "DEAD", "STATE"}}
		for _, c := range all {
			lag, state := "-", string(c.State)
			if c.Lag != nil {
				lag = fmt.Sprint(*c.Lag)
			}
			if behind := time.Duration(c.Behind).Truncate(time.Second); behind > 0 {
				lag += fmt.Sprintf(" (%v)", pawl.Duration(behind))
			}
			if c.State == connect.Down {
				state += " since " + localTime(c.Since) + ": " + c.Error
			}
			rows.add(c.Name, string(c.Role), c.Kind, strings.TrimPrefix(c.Broker+": "+c.Target, ": "), lag, fmt.Sprint(c.Dead), state)
		}
		rows.printList("There are no connectors. Add sources, or deliver under a queue, in the configuration file.")
	})
}
