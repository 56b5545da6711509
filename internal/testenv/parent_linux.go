package testenv

import (
	"os/exec"
	"syscall"
)

// DieWithParent keeps a server from outliving a test binary that panics or times out.
func DieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
