package monitor

import (
	"maps"
	"sync"
	"time"

	"tidemark/offsets"
)

// memberLog remembers when the reads for plans and pages last found each group with members. A consumer can join, commit and
// leave between two timed reads. If another read saw it, its commits are progress, and not a move made from outside.
type memberLog struct {
	mu   sync.Mutex
	seen map[string]time.Time
}

// memberLogRetention outlasts any pause between two timed reads in which a commit could still be taken for an outside move.
const memberLogRetention = time.Hour

func (l *memberLog) add(state *offsets.ClusterState, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen == nil {
		l.seen = map[string]time.Time{}
	}
	for i := range state.Groups {
		if g := &state.Groups[i]; g.HasMembers() {
			l.seen[g.Name] = at
		}
	}
}

// recent returns a copy of the log, and drops what is too old to matter.
func (l *memberLog) recent() map[string]time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.seen, func(_ string, at time.Time) bool { return time.Since(at) > memberLogRetention })
	return maps.Clone(l.seen)
}
