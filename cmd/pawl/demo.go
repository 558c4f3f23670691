package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/demo"
)

type demoCommand struct {
	For *pawl.Duration `placeholder:"DURATION" help:"How long to send. The default is until Ctrl-C."`
}

func (demoCommand) Help() string {
	return "It exits with 1 if anything was lost or doubled. It ignores pawl.yaml and every PAWL_ variable, and of the general flags takes only --listen."
}

func (c *demoCommand) Run(g *globals, command *kong.Context) error {
	options := demo.Options{Version: version(), Out: os.Stdout, Log: logFlags{LogLevel: slog.LevelError}.logger()}
	if c.For != nil {
		if options.For = time.Duration(*c.For); options.For <= 0 {
			return errors.New("--for must be above zero")
		}
	}
	for _, typed := range command.Path { // unlike g, this has nothing from the environment
		switch {
		case typed.Flag == nil, typed.Flag.Name == "for":
		case typed.Flag.Name == "listen":
			options.Listen = g.Listen
		default:
			return fmt.Errorf("the demo takes no --%s: it runs on temporary data of its own", typed.Flag.Name)
		}
	}
	if err := os.Setenv("OTEL_SDK_DISABLED", "true"); err != nil { // its traces do not belong in a real collector
		return err
	}
	return demo.Run(untilSignal(), options)
}
