package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// setup is what a reader needs to repeat a run.
type setup struct {
	Command   string   `json:"command"`
	Runs      int      `json:"runs"`
	Time      string   `json:"time"`
	Payload   int      `json:"payload"`
	Workers   int      `json:"workers"`
	RiverPool int      `json:"river_pool"`
	Machine   string   `json:"machine"`
	Software  []string `json:"software"`
	Servers   []server `json:"databases"`
}

var reportedModules = []string{
	"github.com/riverqueue/river", "github.com/ThreeDotsLabs/watermill", "modernc.org/sqlite", "github.com/jackc/pgx/v5", "github.com/go-sql-driver/mysql",
}

func describeSetup(opts options, servers []server) setup {
	software := []string{runtime.Version()}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if slices.Contains(reportedModules, module.Path) {
				software = append(software, module.Path+" "+module.Version)
			}
		}
	}
	return setup{
		Command: strings.Join(append([]string{"go run ."}, os.Args[1:]...), " "),
		Runs:    opts.runs, Time: opts.span.String(), Payload: opts.payload, Workers: workers, RiverPool: opts.riverPool,
		Machine: describeMachine(), Software: software, Servers: servers,
	}
}

func describeMachine() string {
	parts := []string{runtime.GOOS + "/" + runtime.GOARCH, fmt.Sprintf("%d cores", runtime.GOMAXPROCS(0))}
	if model := procField("/proc/cpuinfo", "model name"); model != "" {
		parts = append(parts, model)
	}
	var kibibytes float64
	if _, err := fmt.Sscan(procField("/proc/meminfo", "MemTotal"), &kibibytes); err == nil {
		parts = append(parts, fmt.Sprintf("%.1f GiB", kibibytes/(1<<20)))
	}
	return strings.Join(parts, ", ")
}

// procField is empty on a system that has no such file.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
