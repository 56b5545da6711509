package plans

import (
	"time"

	"tidemark/offsets"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// silence holds, for each group that a queued plan waits for, the first read that found the members and commits which it has now.
type silence map[string]silentSince

type silentSince struct {
	group *offsets.Group
	at    time.Time
}

// allLookDead takes in a read that ended at a time, and reports whether the members of each group that has some look dead.
func (s silence) allLookDead(now reset.FreshState, ended time.Time, view *overview.View) bool {
	dead, alive := 0, 0
	for i := range now.Groups {
		g := &now.Groups[i]
		if !g.HasMembers() {
			continue
		}
		since, known := s[g.Name]
		if !known || !g.SameCommits(since.group) || !g.SameAssignment(since.group) {
			since = silentSince{g, now.Began}
			s[g.Name] = since
		}
		viewed := view.Group(g.Name)
		if reset.LookDead(g, ended.Sub(since.at), viewed != nil && viewed.Age.Value > 0) {
			dead++
		} else {
			alive++
		}
	}
	return dead > 0 && alive == 0
}
