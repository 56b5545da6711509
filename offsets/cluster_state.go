package offsets

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
)

// The errors of a log that the cluster does not have.
var (
	ErrNoTopic     = errors.New("no such topic")
	ErrNoPartition = errors.New("no such partition")
)

// ClusterState is what one read of a cluster found.
type ClusterState struct {
	ClusterID    string
	Brokers      int
	Groups       []Group // in name order
	Topics       map[string]*Topic
	Gaps         []error          // reasons why groups may be missing from Groups
	SourceErrors map[string]error // why a source's groups are, by source
}

// Group finds a group. One that the state lacks comes back as Missing, unless there are gaps.
func (s *ClusterState) Group(name string) *Group {
	i, found := sort.Find(len(s.Groups), func(i int) int { return strings.Compare(name, s.Groups[i].Name) }) // which copies no group
	if found {
		return &s.Groups[i]
	}
	absent := NewGroup(name, "")
	switch {
	case !absent.InKafka():
		absent.Err = s.SourceErrors[absent.Source]
	case len(s.Gaps) > 0:
		absent.Err = s.Gaps[0]
	}
	if absent.Err == nil {
		absent.State = Dead
	}
	return &absent
}

// Log finds a partition's log. One that the state lacks comes back with the cause.
func (s *ClusterState) Log(p Partition) *Log {
	topic := s.Topics[p.Topic]
	switch {
	case topic == nil:
		return &Log{Partition: p, Err: ErrNoTopic}
	case topic.Err != nil:
		return &Log{Partition: p, Err: topic.Err}
	case p.ID < 0 || int(p.ID) >= len(topic.Logs):
		return &Log{Partition: p, Err: ErrNoPartition}
	}
	return &topic.Logs[p.ID]
}

// AnyGroupFailed reports whether one of the groups could not be read.
func (s *ClusterState) AnyGroupFailed() bool {
	return slices.ContainsFunc(s.Groups, func(g Group) bool { return g.Err != nil })
}

// SortedSourceErrors lists the errors of the sources, in the order of their names.
func (s *ClusterState) SortedSourceErrors() (errs []error) {
	for _, source := range slices.Sorted(maps.Keys(s.SourceErrors)) {
		errs = append(errs, s.SourceErrors[source])
	}
	return errs
}

// Unread lists what the state lacks of the groups that it was asked for.
func (s *ClusterState) Unread() []string {
	unread := s.UnreadGroups()
	for i := range s.Groups {
		if g := &s.Groups[i]; g.TopicsHidden && g.Err == nil {
			unread = append(unread, fmt.Sprintf("group %q reads a topic that Tidemark may not describe", g.Name))
		}
	}
	return unread
}

// UnreadGroups lists the groups that the state lacks whole.
func (s *ClusterState) UnreadGroups() []string {
	unread := human.Errors(slices.Concat(s.Gaps, s.SortedSourceErrors()))
	for i := range s.Groups {
		if g := &s.Groups[i]; g.Err != nil {
			unread = append(unread, fmt.Sprintf("group %q cannot be read (%s)", g.Name, g.Err))
		} else if len(g.Positions) > 0 && CheckGroupName(g.Name) != nil {
			unread = append(unread, fmt.Sprintf("group %.80q has a name that Tidemark cannot store", g.Name))
		}
	}
	return unread
}

// CheckReadable refuses a group whose commits this read does not hold.
func (g *Group) CheckReadable() error {
	switch {
	case g.Err != nil:
		return usererr.Unavailable.Errorf("Group %s cannot be read: %s.", g.Name, g.Err)
	case g.Missing():
		return usererr.NotFound.Errorf("There is no group named %s.", g.Name)
	}
	return nil
}

// CheckComplete refuses a state that lacks some of the groups that it was asked for.
func (s *ClusterState) CheckComplete() error {
	if unread := s.UnreadGroups(); len(unread) > 0 {
		return usererr.Unavailable.Errorf("Kafka gave only part of the answer: %s.", human.List(unread, len(unread)))
	}
	return nil
}
