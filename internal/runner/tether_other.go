//go:build !linux

package runner

import "os/exec"

func runTethered(command *exec.Cmd) error { return command.Run() }
