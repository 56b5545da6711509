//go:build unix && !linux

package embedded

import (
	"os"
	"syscall"
)

// pathFor returns the path of the open folder dir.
func pathFor(dir *os.File, _ string, _ uintptr) string { return dir.Name() }

// tieToParent does nothing here: a server that outlives a killed Tidemark is stopped at the next start.
func tieToParent(*syscall.SysProcAttr) {}
