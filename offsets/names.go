package offsets

import (
	"regexp"
	"strings"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
)

// CheckGroupName refuses a name that Tidemark cannot keep in a plan or a snapshot.
func CheckGroupName(name string) error { return parse.CheckText("group name", name, 512) }

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

// CheckTopicName refuses a name that Kafka does not allow for a topic.
func CheckTopicName(name string) error {
	if len(name) > 249 || !topicName.MatchString(name) {
		return usererr.Invalid.Errorf(
			"%.260q is not a topic name: those have 1 to 249 letters, digits, dots, dashes and underscores.", name,
		)
	}
	return nil
}

// Storable returns a name that a client chose for itself as text that PostgreSQL can hold.
func Storable(name string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(name, "\x00", ""), "\uFFFD")
}
