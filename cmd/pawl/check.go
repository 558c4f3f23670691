package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pawl/pawl/internal/server"
)

type checkCommand struct{}

func (checkCommand) Run(g *globals) error {
	cfg, err := g.load()
	if err != nil {
		return err
	}
	rows, failed := table{{"ok", "configuration", cmp.Or(cfg.File, "no file, so the defaults apply")}}, 0
	for _, finding := range server.Check(context.Background(), cfg) {
		if finding.Err != nil {
			rows.add("FAIL", finding.Subject, finding.Err.Error())
			failed++
		} else {
			rows.add("ok", finding.Subject, finding.Detail)
		}
	}
	rows.print()
	if failed > 0 {
		return fmt.Errorf("%d of %d checks failed", failed, len(rows))
	}
	return nil
}
