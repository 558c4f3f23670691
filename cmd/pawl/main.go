// Command pawl is the Pawl server, and the commands that operate it.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/pawl/pawl/internal/config"
)

type cli struct {
	globals

	Serve      serveCommand      `cmd:"" help:"Run the server."`
	Demo       demoCommand       `cmd:"" help:"Run a server on temporary data, with simulated services and a live workload."`
	Console    consoleCommand    `cmd:"" help:"Print a one-time link that signs you in to the console."`
	Work       workCommand       `cmd:"" help:"Run a program for each job of a queue."`
	Jobs       jobsCommand       `cmd:"" help:"List, enqueue and mend jobs."`
	Queues     queuesCommand     `cmd:"" help:"List, configure and mend queues."`
	Schedules  schedulesCommand  `cmd:"" help:"List and change schedules."`
	Events     eventsCommand     `cmd:"" help:"Send, list and follow tracking events."`
	Orders     ordersCommand     `cmd:"" help:"List, verify and mend orders."`
	Products   productsCommand   `cmd:"" help:"List and change products."`
	Pools      poolsCommand      `cmd:"" help:"List pools of stock, and import items."`
	Connectors connectorsCommand `cmd:"" help:"List sources and deliveries, with their health and lag."`
	Alerts     alertsCommand     `cmd:"" help:"See where alerts go, list them, and send a test."`
	Keys       keysCommand       `cmd:"" help:"List, create and revoke API keys."`
	Article    articleCommand    `cmd:"" help:"Convert WeChat articles."`
	Check      checkCommand      `cmd:"" help:"Validate the configuration, and reach each service that it names."`
	Migrate    migrateCommand    `cmd:"" help:"Create or upgrade Pawl's tables."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
}

// globals are the flags of every command.
type globals struct {
	Config   string `env:"PAWL_CONFIG" placeholder:"FILE" help:"The configuration file. The default is pawl.yaml, if there is one."`
	Data     string `env:"PAWL_DATA" placeholder:"DIR" help:"The data folder. The default is pawl-data."`
	Listen   string `env:"PAWL_LISTEN" placeholder:"ADDR" help:"Where the server listens. The default is 127.0.0.1:7295."`
	Database string `env:"PAWL_DATABASE" placeholder:"URL" help:"postgres://..., mysql://... or sqlite:path. The default is SQLite in the data folder."`
}

func (g *globals) overrides() config.Overrides {
	return config.Overrides{File: g.Config, Data: g.Data, Listen: g.Listen, Database: g.Database}
}

func (g *globals) load() (*config.Config, error) { return config.Load(g.overrides()) }

// logFlags are those of the commands that keep running.
type logFlags struct {
	LogLevel  slog.Level `env:"PAWL_LOG_LEVEL" default:"info" help:"debug, info, warn or error."`
	LogFormat string     `env:"PAWL_LOG_FORMAT" default:"text" enum:"text,json" help:"text or json."`
}

func (f logFlags) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// untilSignal returns a context that the first SIGTERM or interrupt ends. A
// second ends the process.
func untilSignal() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

func main() {
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	var args cli
	command := kong.Parse(&args, kong.Name("pawl"), kong.Description("A durable job engine on your own database."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.WithHyphenPrefixedParameters(true))
	if err := command.Run(&args.globals); err != nil {
		fmt.Fprintln(os.Stderr, "pawl:", printable(err.Error()))
		os.Exit(1)
	}
}
