//go:build unix

package embedded_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	. "tidemark/internal/testenv"
	"tidemark/store/embedded"
)

func sizeOf(dir, name string) int64 {
	info, err := os.Stat(filepath.Join(dir, name))
	if err != nil {
		return -1
	}
	return info.Size()
}

func TestServerOutlivesAFullDiskAndBoundsItsLog(t *testing.T) {
	t.Parallel()
	disk := SmallDisk(t, 256<<20)
	config := embedded.NewConfig(disk.Dir)
	server := start(t, config, remember)
	Check(t, server.CheckRoom())
	Equal(t, "the reserve", sizeOf(disk.Dir, "reserve"), 64<<20)

	disk.Leave(40 << 20)
	Eventually(t, "the warning", func() bool { return server.CheckRoom() != nil })
	Contains(t, server.CheckRoom().Error(), "nearly full", "once 80 MiB is free")
	disk.Leave(0)
	Eventually(t, "half of the reserve", func() bool { return sizeOf(disk.Dir, "reserve") == 32<<20 })
	Check(t, SQL(server.URL, "CREATE TABLE also_kept AS SELECT 1"))

	// PostgreSQL panics when it cannot begin another segment of its write-ahead log.
	disk.Leave(0)
	Eventually(t, "a crash", func() bool { return SQL(server.URL, "SELECT txid_current(); SELECT pg_switch_wal()") != nil })
	Eventually(t, "a new server", func() bool { return sizeOf(disk.Dir, "reserve") == 0 && SQL(server.URL, "TABLE also_kept") == nil })

	disk.Leave(200 << 20)
	long := append(bytes.Repeat([]byte("ERROR\n"), 1<<20), "the end\n"...)
	Check(t, os.WriteFile(filepath.Join(disk.Dir, "postgres.log"), long, 0o600))
	Eventually(t, "room", func() bool { return server.CheckRoom() == nil && sizeOf(disk.Dir, "reserve") == 64<<20 })
	Eventually(t, "a short log", func() bool {
		earlier, _ := os.ReadFile(filepath.Join(disk.Dir, "postgres.log.1"))
		return len(earlier) == 2<<20 && bytes.Contains(earlier, []byte("the end")) && sizeOf(disk.Dir, "postgres.log") < 1<<20
	})
}
