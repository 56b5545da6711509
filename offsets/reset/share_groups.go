package reset

import "tidemark/offsets"

// expectShareGroup has a group that is missing created as a share group. Kafka has forgotten its type, and takes that from the
// first write. A consumer group of the same name would lock the share consumers out.
func (s FreshState) expectShareGroup(name string) {
	if g := s.Group(name); g.Missing() {
		g.Type = offsets.Share
	}
}

// expectTypeOf gives a missing group the type that it has in a row. It returns the cause if the group has the other type now.
func (s FreshState) expectTypeOf(m *Move) (problem string) {
	if m.Share {
		s.expectShareGroup(m.Group)
	}
	switch g := s.Group(m.Group); {
	case g.Err != nil || m.Share == (g.Type == offsets.Share):
		return ""
	case m.Share:
		return "it was a share group, and a consumer group has its name now"
	}
	return "it was a consumer group, and a share group has its name now"
}

const noteRedelivers = "what is acknowledged from the target on is delivered again"
