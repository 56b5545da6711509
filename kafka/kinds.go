package kafka

import (
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// groupKind is how one type of group is read and written.
type groupKind struct {
	// describe fills in the state and the members of some groups. It is nil if Tidemark cannot list them.
	describe func(*conn, groupSet) (failures, error)
	// describeEmpty is set if the description of a group without members tells something too: its topology, or its epoch.
	describeEmpty bool
	offsets       offsetAPI
}

// offsetAPI is the requests by which a group's offsets are read and written. Kinds that have the same one are read in one request.
type offsetAPI interface {
	// fetch fills in the commits of some groups that share a coordinator.
	fetch(b *conn, groups groupSet, requireStable bool) (failures, error)
	// commit and delete write rows of one group.
	commit(b *conn, rows []*reset.Move) (codes, error)
	delete(b *conn, rows []*reset.Move) (codes, error)
}

// kinds is where each kind of group is registered, under the type that ListGroups gives.
var kinds = map[offsets.GroupType]groupKind{
	offsets.Classic:  {describe: describeClassic, offsets: consumerOffsets{}},
	offsets.Consumer: {describe: describeConsumer, offsets: consumerOffsets{}},
	offsets.Streams:  {describe: describeStreams, describeEmpty: true, offsets: consumerOffsets{}},
	offsets.Share:    {describe: describeShare, describeEmpty: true, offsets: shareOffsets{}},
}

// kindOf returns a type's kind. One that Tidemark does not know is taken to commit as consumers do, and its members stay hidden.
func kindOf(groupType offsets.GroupType) groupKind {
	if kind, registered := kinds[groupType]; registered {
		return kind
	}
	return groupKind{offsets: consumerOffsets{}}
}
