package offsets

import "strings"

// GroupID identifies a group. Two with the same name are different groups if their offsets live in different places.
type GroupID struct {
	Name   string // as its consumers know it
	Source string // empty for Kafka
}

const sourceMark = "@source:"

// String spells the id as users type it. History, snapshots and grants hold this spelling,
// so nothing there can take a source's group for a Kafka group.
func (id GroupID) String() string {
	if id.InKafka() {
		return id.Name
	}
	return id.Name + sourceMark + id.Source
}

// ParseGroupID undoes String. It is for names that come from a user or from the database.
func ParseGroupID(spelled string) GroupID {
	if i := strings.LastIndex(spelled, sourceMark); i >= 0 && i+len(sourceMark) < len(spelled) {
		return GroupID{Name: spelled[:i], Source: spelled[i+len(sourceMark):]}
	}
	return GroupID{Name: spelled}
}

// InKafka reports whether Kafka holds the group's offsets.
func (id GroupID) InKafka() bool { return id.Source == "" }

// GroupID returns the id of the group.
func (r GroupPartition) GroupID() GroupID { return ParseGroupID(r.Group) }
