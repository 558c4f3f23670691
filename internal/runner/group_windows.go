package runner

import (
	"os/exec"
	"strconv"
	"syscall"
)

// killAsGroup gives the command a process group, so that a console's interrupt
// reaches only the runner, and has a kill reach its children.
func killAsGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	command.Cancel = func() error {
		if exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(command.Process.Pid)).Run() != nil {
			return command.Process.Kill()
		}
		return nil
	}
}

func wasTerminated(*exec.ExitError) bool { return false }
