package health

import (
	"iter"
	"maps"
	"slices"
	"time"
)

// shortLife is for how long after it has appeared a group may be at work, and still count as short-lived.
const shortLife = 6 * time.Hour

// Lifetimes tells the groups that last from those that come and go. In doubt, a group lasts. Its zero value is ready for use.
type Lifetimes struct {
	readAt time.Time
	groups map[string]lifetime // of the last read
}

type lifetime struct {
	after   time.Time // it appeared later than this; zero if the first read found it
	lasting bool
}

// Next takes the groups of a read, and returns those with commits that have now turned out to last.
func (l *Lifetimes) Next(groups iter.Seq[*Health], readAt time.Time, interval time.Duration) (lasting []string) {
	next := make(map[string]lifetime, len(l.groups))
	for g := range groups {
		life, known := l.groups[g.Name]
		if !known {
			life.after = l.readAt
		}
		outlived := g.Idle() < interval && readAt.Sub(life.after) >= shortLife
		if !life.lasting && (outlived || g.Presence.Role == Unseen) && g.HasCommits() {
			life.lasting, lasting = true, append(lasting, g.Name)
		}
		next[g.Name] = life
	}
	l.readAt, l.groups = readAt, next
	return lasting
}

// Present lists the groups of the last read.
func (l *Lifetimes) Present() []string { return slices.Collect(maps.Keys(l.groups)) }
