package embedded

import (
	"errors"
	"os"
	"syscall"
)

// allocate makes a file take some bytes of its disk.
func allocate(path string, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = syscall.Fallocate(int(file.Fd()), 0, 0, size); errors.Is(err, errors.ErrUnsupported) {
		_, err = file.Write(make([]byte, size))
	}
	return errors.Join(err, file.Close())
}
