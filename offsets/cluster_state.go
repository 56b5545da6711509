package offsets

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
)

// ClusterState is what one read of a cluster found.
type ClusterState struct {
	ClusterID    string
	Brokers      int
	Groups       []Group // in name order
	Topics       map[string]*Topic
	Gaps         []string          // reasons why groups may be missing from Groups
	SourceErrors map[string]string // why a source's groups are, by source
}

// Group finds a group. One that the reading lacks comes back as Missing, unless there are gaps.
func (r *ClusterState) Group(name string) *Group {
	i, found := slices.BinarySearchFunc(r.Groups, name, func(g Group, want string) int {
		return strings.Compare(g.Name, want)
	})
	switch {
	case found:
		return &r.Groups[i]
	case Source(name) != "":
		if problem := r.SourceErrors[Source(name)]; problem != "" {
			return &Group{Name: name, Problem: problem}
		}
	case len(r.Gaps) > 0:
		return &Group{Name: name, Problem: r.Gaps[0]}
	}
	return &Group{Name: name, State: Dead}
}

// Log finds a partition's log. One that the reading lacks comes back with the cause.
func (r *ClusterState) Log(p Partition) *Log {
	topic := r.Topics[p.Topic]
	switch {
	case topic == nil:
		return &Log{Partition: p, Problem: "no such topic"}
	case topic.Problem != "":
		return &Log{Partition: p, Problem: topic.Problem}
	case p.ID < 0 || int(p.ID) >= len(topic.Logs):
		return &Log{Partition: p, Problem: "no such partition"}
	}
	return &topic.Logs[p.ID]
}

// Unread lists what the reading lacks of the groups that it was asked for.
func (r *ClusterState) Unread() []string {
	unread := slices.Concat(r.Gaps, slices.Sorted(maps.Values(r.SourceErrors)))
	for i := range r.Groups {
		if g := &r.Groups[i]; g.Problem != "" {
			unread = append(unread, fmt.Sprintf("group %q cannot be read (%s)", g.Name, g.Problem))
		} else if len(g.Positions) > 0 && CheckGroupName(g.Name) != nil {
			unread = append(unread, fmt.Sprintf("group %.80q has a name that Tidemark cannot store", g.Name))
		}
	}
	return unread
}

// CheckReadable refuses a group whose commits this reading does not hold.
func (g *Group) CheckReadable() error {
	switch {
	case g.Problem != "":
		return usererr.Unavailable.Errorf("Group %s cannot be read: %s.", g.Name, g.Problem)
	case g.Missing():
		return usererr.NotFound.Errorf("There is no group named %s.", g.Name)
	case g.Type == Share:
		return usererr.Invalid.Errorf("%s is a share group, and Tidemark does not handle their offsets.", g.Name)
	}
	return nil
}

// CheckComplete refuses a reading that lacks some of the groups that it was asked for.
func (r *ClusterState) CheckComplete() error {
	if unread := r.Unread(); len(unread) > 0 {
		return usererr.Unavailable.Errorf("Kafka gave only part of the answer: %s.", human.List(unread, len(unread)))
	}
	return nil
}
