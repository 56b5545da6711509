package history

import "time"

// GoneGroup is a group that history remembers, and that has no commits now.
type GoneGroup struct {
	Name     string
	Topics   []string
	LastSeen time.Time // the last moment at which history has its offsets
}
