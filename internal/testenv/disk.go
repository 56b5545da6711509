package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Disk is a small file system of a test's own.
type Disk struct {
	Dir string

	t testing.TB
}

// SmallDisk mounts a tmpfs in a temporary folder until the test ends. Only root may do that, so elsewhere it skips the test, also in CI.
func SmallDisk(t testing.TB, size int64) *Disk {
	t.Helper()
	d := &Disk{Dir: t.TempDir(), t: t}
	mount := exec.CommandContext(t.Context(), "mount", "-t", "tmpfs", "-o", "size="+strconv.FormatInt(size, 10), "tmpfs", d.Dir)
	if out, err := mount.CombinedOutput(); err != nil {
		announce("Skipped the tests of a full disk, since no tmpfs can be mounted: " + string(out))
		t.SkipNow()
	}
	t.Cleanup(func() { Check(t, exec.Command("umount", d.Dir).Run()) }) //nolint:noctx // The test's context has ended.
	return d
}

func (d *Disk) filler() string { return filepath.Join(d.Dir, "filler") }

// Leave grows or shrinks a file, as another program might, so that just some bytes are free.
func (d *Disk) Leave(free int64) {
	d.t.Helper()
	file, err := os.OpenFile(d.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	Check(d.t, err)
	defer func() { Check(d.t, file.Close()) }()
	info, err := file.Stat()
	Check(d.t, err)
	surplus := d.Free() - free
	if surplus < 0 {
		Check(d.t, file.Truncate(max(info.Size()+surplus, 0)))
	}
	for block := make([]byte, 1<<20); surplus > 0 && err == nil; surplus -= int64(len(block)) {
		_, err = file.Write(block[:min(surplus, int64(len(block)))]) // which fails if something else has taken the room meanwhile
	}
}

// Free returns how many bytes are free.
func (d *Disk) Free() int64 {
	d.t.Helper()
	out, err := exec.CommandContext(d.t.Context(), "df", "--block-size=1", "--output=avail", d.Dir).Output()
	Check(d.t, err)
	free, err := strconv.ParseInt(strings.Fields(string(out))[1], 10, 64)
	Check(d.t, err)
	return free
}
