package main

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/internal/server"
)

type migrateCommand struct {
	Print bool `help:"Print the whole SQL script for this kind of database, without connecting to it."`
}

func (c *migrateCommand) Run(g *globals) error {
	cfg, err := g.load()
	if err != nil {
		return err
	}
	if c.Print {
		_, err := fmt.Print(server.MigrationScript(cfg.Database.Kind()))
		return err
	}
	if err := server.Migrate(context.Background(), cfg); err != nil {
		return err
	}
	fmt.Printf("The tables in %v are current.\n", cfg.Database)
	return nil
}
