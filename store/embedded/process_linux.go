package embedded

import (
	"fmt"
	"os"
	"syscall"
)

// pathFor returns a path by which a process reaches the open folder dir through its descriptor fd.
// It works where the real path does not: under a parent that the process may not enter, as when
// root's server runs as another user, and beyond the 107 bytes that a socket's path may have.
func pathFor(_ *os.File, process string, fd uintptr) string {
	return fmt.Sprintf("/proc/%s/fd/%d", process, fd)
}

// tieToParent has PostgreSQL shut down cleanly if Tidemark is killed.
func tieToParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGINT }
