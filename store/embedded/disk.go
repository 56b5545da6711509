//go:build unix

package embedded

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"tidemark/internal/pace"
	"tidemark/internal/usererr"
)

const (
	// minFree is what PostgreSQL needs to recover from a crash, or to go on: a 16 MiB segment of its write-ahead log, and a little more.
	minFree = 24 << 20
	// The reserve is a file that is given up in halves: one to keep PostgreSQL running, and one to start it.
	reserveSize = 64 << 20
)

// disk looks after the room on the file system of the data folder.
type disk struct {
	dir string

	mu  sync.Mutex
	low error // why history has to wait
}

// space returns how many bytes a user other than root may still write, and the size of the file system.
func (d *disk) space() (free, total int64, known bool) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(d.dir, &stat); err != nil || stat.Blocks == 0 {
		return 0, 0, false
	}
	block := int64(stat.Bsize) //nolint:unconvert // Its type depends on the system.
	return int64(stat.Bavail) * block, int64(stat.Blocks) * block, true
}

func (d *disk) full() bool {
	free, _, known := d.space()
	return known && free < minFree
}

// walSize is how far the write-ahead log may grow. PostgreSQL's own limit, 1 GiB, would fill a small disk by itself.
func (d *disk) walSize() int64 {
	if _, total, known := d.space(); known {
		return min(max(total/32, 32<<20), 1<<30)
	}
	return 1 << 30
}

func (d *disk) reserveFile() string { return filepath.Join(d.dir, "reserve") }

func (d *disk) reserved() int64 {
	info, err := os.Stat(d.reserveFile())
	if err != nil {
		return 0
	}
	return info.Size()
}

// checkRoom says why history has to wait, or returns nil.
func (d *disk) checkRoom() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.low
}

// tend gives up the reserve down to a size if the disk is full, renews it if there is room, and decides whether history has to wait.
func (d *disk) tend(ctx context.Context, keep int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.full() && d.reserved() > keep {
		left := max(d.reserved()-reserveSize/2, keep)
		if err := os.Truncate(d.reserveFile(), left); err != nil {
			break
		}
		slog.ErrorContext(ctx, "the database's disk is full, so Tidemark draws on its reserve; free some space there",
			"folder", d.dir, "reserve_left", sizeText(left))
	}
	free, _, known := d.space()
	if !known {
		return
	}
	reserved := d.reserved()
	spare := free - max(reserveSize-reserved, 0)
	if reserved < reserveSize && spare >= 2*minFree && allocate(d.reserveFile(), reserveSize) == nil {
		free = spare
	}
	d.judge(ctx, free, spare)
}

// judge stops history while there is still room for the write-ahead log to grow to its limit, and as much again for plans.
func (d *disk) judge(ctx context.Context, free, spare int64) {
	stopAt := 2 * d.walSize()
	resumeAt := stopAt + stopAt/4
	if spare >= resumeAt || spare >= stopAt && d.low == nil {
		if d.low != nil {
			slog.InfoContext(ctx, "the database's disk has room again, and history goes on", "free", sizeText(free))
		}
		d.low = nil
		return
	}
	if d.low == nil {
		slog.WarnContext(ctx, "the database's disk is nearly full, so history and scheduled snapshots stop",
			"folder", d.dir, "free", sizeText(free))
	}
	d.low = usererr.Unavailable.Errorf("The database's disk is nearly full, so history and scheduled snapshots have stopped, "+
		"to leave room for plans. They go on once %s is free. Free some space there, or lower --history-size.",
		sizeText(resumeAt+free-spare))
}

// awaitRoom returns once PostgreSQL has room to start, or ctx has ended. Without it, it would crash again and again.
func (d *disk) awaitRoom(ctx context.Context) {
	for logged := false; ; logged = true {
		d.tend(ctx, 0)
		if !d.full() {
			return
		}
		if !logged {
			slog.ErrorContext(ctx, "the database's disk is full, and the reserve is used up; PostgreSQL starts as soon as there is room",
				"folder", d.dir, "needs_free", sizeText(minFree))
		}
		if !pace.Sleep(ctx, time.Second) {
			return
		}
	}
}

func sizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
