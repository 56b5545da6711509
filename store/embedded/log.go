//go:build unix

package embedded

import (
	"io"
	"os"
	"path/filepath"
)

const maxLogSize = 2 << 20

func (s *Server) logFile() string { return filepath.Join(s.config.DataDir, "postgres.log") }

// logTail returns up to some bytes from the end of PostgreSQL's log.
func (s *Server) logTail(size int64) []byte {
	log, err := os.Open(s.logFile())
	if err != nil {
		return nil
	}
	defer func() { _ = log.Close() }()
	_, _ = log.Seek(-size, io.SeekEnd) // a shorter log is read from its start
	tail, _ := io.ReadAll(io.LimitReader(log, size))
	return tail
}

// rotateLog empties a log that has grown too large, and keeps its end in a second file if the disk has room.
// PostgreSQL has the log open for appending, so it goes on at the new end.
func (s *Server) rotateLog() {
	if info, err := os.Stat(s.logFile()); err != nil || info.Size() <= maxLogSize {
		return
	}
	tail := s.logTail(maxLogSize)
	if os.Truncate(s.logFile(), 0) == nil {
		_ = os.WriteFile(s.logFile()+".1", tail, 0o600)
	}
}
