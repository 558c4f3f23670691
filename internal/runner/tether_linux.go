package runner

import (
	"os/exec"
	"syscall"
)

// runTethered runs a command whose whole process group dies if this process does.
//
// Pdeathsig reaches only the command itself, and not what a shell script has
// started. For the rest this process holds both ends of a pipe, each set to
// send SIGKILL to the group when the other closes, as it does at any exit.
func runTethered(command *exec.Cmd) error {
	var pipe [2]int
	if err := syscall.Pipe2(pipe[:], syscall.O_CLOEXEC); err != nil {
		return err
	}
	defer syscall.Close(pipe[0])
	defer syscall.Close(pipe[1])
	set := func(setting, value int) {
		for _, end := range pipe { // a kernel that refuses leaves Pdeathsig
			_, _, _ = syscall.Syscall(syscall.SYS_FCNTL, uintptr(end), uintptr(setting), uintptr(value))
		}
	}
	set(syscall.F_SETSIG, int(syscall.SIGKILL))
	set(syscall.F_SETFL, syscall.O_ASYNC)
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := command.Start(); err != nil {
		return err
	}
	set(syscall.F_SETOWN, -command.Process.Pid)
	defer set(syscall.F_SETOWN, 0)
	return command.Wait()
}
