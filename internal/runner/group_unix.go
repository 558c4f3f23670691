//go:build unix

package runner

import (
	"os/exec"
	"syscall"
)

// killAsGroup gives the command a process group, so that a kill reaches its
// children and a terminal's interrupt reaches only the runner.
func killAsGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}

// wasTerminated reports whether SIGTERM ended the command, or its shell says so.
func wasTerminated(exit *exec.ExitError) bool {
	status, ok := exit.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() == syscall.SIGTERM || exit.ExitCode() == 128+int(syscall.SIGTERM)
}
