//go:build unix && !linux

package embedded

import "os"

// allocate makes a file take some bytes of its disk.
func allocate(path string, size int64) error { return os.WriteFile(path, make([]byte, size), 0o600) }
