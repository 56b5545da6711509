package store

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/internal/usererr"
)

// diskFull is PostgreSQL's code for that error.
const diskFull = "53100"

// fullDiskPause is how long history waits after any statement has found the disk full, so that what room there is goes to plans.
const fullDiskPause = time.Minute

var (
	errDiskFull = usererr.Unavailable.Errorf(
		"The database's disk is full. Tidemark moves no offsets that it cannot record. Free some space there, or enlarge the disk.",
	)
	errDiskWasFull = usererr.Unavailable.Errorf(
		"The database's disk is full, so history and scheduled snapshots have stopped. They are tried again every minute. " +
			"Free some space there, or lower --history-size.",
	)
)

// disk is what is known of the room on the database's disk.
type disk struct {
	fullAt atomic.Pointer[time.Time]
	check  func() error // nil unless the disk is on this machine
}

// watchDisk has the connections that are made from a configuration report a full disk.
func watchDisk(config *pgx.ConnConfig) *disk {
	d, keepOpen := &disk{}, config.OnPgError
	config.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		if err.Code == diskFull && !d.wasFull() {
			d.fullAt.Store(new(time.Now()))
			slog.Error("the database's disk is full", "error", err)
		}
		return keepOpen(conn, err)
	}
	return d
}

func (d *disk) wasFull() bool {
	at := d.fullAt.Load()
	return at != nil && time.Since(*at) < fullDiskPause
}

// CheckRoomWith has CheckRoom go by the disk itself, and not by PostgreSQL's errors. It must be called before the store is in use.
func (s *Store) CheckRoomWith(check func() error) { s.disk.check = check }

// CheckRoom says why nothing that can wait should be written now, or returns nil.
func (s *Store) CheckRoom() error {
	switch {
	case s.disk.check != nil:
		return s.disk.check()
	case s.disk.wasFull():
		return errDiskWasFull
	}
	return nil
}
