package kafka

import (
	"maps"
	"slices"
	"sync"

	"tidemark/offsets"
)

// seenGroups remembers what the last read of each group found. Nothing in it is shown: it only tells the next read what to ask.
type seenGroups struct {
	mu     sync.RWMutex
	byName map[string]seenGroup
}

type seenGroup struct {
	coordinator string
	groupType   offsets.GroupType
	protocol    string
	answer      answerSize
}

// recall gives some groups the size of their last answer. One that has no type yet gets the one that it had, and its protocol.
func (s *seenGroups) recall(groups []*fetchedGroup) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, g := range groups {
		seen := s.byName[g.Name]
		g.answer = seen.answer
		if g.Type == "" {
			g.Type, g.Protocol = seen.groupType, seen.protocol
		}
	}
}

// unlisted returns the groups that a coordinator had, and that its list lacks. Apache Kafka has deleted or lost those.
// Event Hubs lists only running groups, and keeps the commits of the rest.
func (s *seenGroups) unlisted(addr string, listed groupSet) (groups []*fetchedGroup) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for name, seen := range s.byName {
		if seen.coordinator == addr && listed[name] == nil {
			g := offsets.Group{Name: name, Type: seen.groupType, Protocol: seen.protocol, State: offsets.Dead}
			groups = append(groups, &fetchedGroup{Group: g, coordinator: addr})
		}
	}
	return groups
}

// update takes in a read of some groups.
func (s *seenGroups) update(groups []*fetchedGroup) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note(groups)
}

// replace takes in a read of all groups. It keeps those of the coordinators whose lists were partial.
func (s *seenGroups) replace(groups []*fetchedGroup, partial []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byName, func(_ string, seen seenGroup) bool { return !slices.Contains(partial, seen.coordinator) })
	s.note(groups)
}

func (s *seenGroups) note(groups []*fetchedGroup) {
	if s.byName == nil {
		s.byName = make(map[string]seenGroup, len(groups))
	}
	for _, g := range groups {
		switch {
		case g.State != offsets.Dead || len(g.commits) > 0 || g.answer.bytes > 0:
			s.byName[g.Name] = seenGroup{g.coordinator, g.Type, g.Protocol, g.answer}
		case g.Err == nil:
			delete(s.byName, g.Name)
		}
	}
}
