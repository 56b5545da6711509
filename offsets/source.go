package offsets

import "strings"

// sourceMark joins the name of a group whose offsets live outside Kafka with the name of that place.
// The whole name goes into history, snapshots and grants, so nothing there can take it for a Kafka group.
const sourceMark = "@source:"

// InSource returns the name by which Tidemark knows a source's group.
func InSource(group, source string) string { return group + sourceMark + source }

// SourceOf undoes InSource. The source of a Kafka group is empty.
func SourceOf(name string) (group, source string) {
	if i := strings.LastIndex(name, sourceMark); i >= 0 && i+len(sourceMark) < len(name) {
		return name[:i], name[i+len(sourceMark):]
	}
	return name, ""
}

// Source names where a group's offsets live. It is empty for Kafka.
func Source(name string) string {
	_, source := SourceOf(name)
	return source
}
