package offsets

import (
	"fmt"
	"regexp"
	"slices"
	"sort"
)

// GroupType is the protocol by which a group's members share their work.
type GroupType string

// The group types, as Kafka lists them, and then those of sources.
const (
	Classic  GroupType = "classic"
	Consumer GroupType = "consumer" // KIP-848
	Streams  GroupType = "streams"
	Share    GroupType = "share"

	SQL       GroupType = "sql"
	ZooKeeper GroupType = "zookeeper"
)

// The group states that the rules depend on. Any but Empty and Dead means that there are members.
const (
	Stable              = "Stable"
	PreparingRebalance  = "PreparingRebalance"  // a classic group waits for its members to join
	CompletingRebalance = "CompletingRebalance" // and then for its leader's assignment
	Empty               = "Empty"
	Dead                = "Dead" // Kafka's word for a group that does not exist
)

// Group is a consumer group as one read found it.
type Group struct {
	Name      string // with its source, as GroupID spells it
	Source    string // where its offsets live; empty for Kafka
	Type      GroupType
	State     string // empty when unknown
	Protocol  string // "consumer", "connect" and so on; empty if no member ever joined
	Members   []Member
	Positions []Position   // in partition order: those that Kafka lists a commit for, or that have an owner
	Epoch     Maybe[int32] // of a share group; it rises whenever a member joins or leaves
	Topology  *Topology    // of a Streams application, if its coordinator tells it or it has internal topics
	Err       error        // why this read of the group failed

	PendingTxnCommit bool // an open transaction holds a commit; only a read with require_stable sees this
	MembersHidden    bool // it may have members that Tidemark cannot list
	MembersRemovable bool // its coordinator lets another client remove its members
	TopicsHidden     bool // it reads a topic that Tidemark may not describe, and Kafka does not say which
}

// NewGroup returns a group of which only the name is known so far.
func NewGroup(name, state string) Group {
	source := ParseGroupID(name).Source
	return Group{Name: name, Source: source, State: state, MembersHidden: source != ""}
}

// InKafka reports whether Kafka holds the group's offsets, and not a source.
func (g *Group) InKafka() bool { return g.Source == "" }

// Member is one consumer of a group.
type Member struct {
	ID, ClientID, Host string
	InstanceID         string      // of a static member, which stays in the group when it shuts down
	Topics             []string    // subscribed to
	Owns               []Partition // in a share group, others may own them too
	Tasks              *Tasks      // under the streams protocol
}

// Label names the member for people.
func (m *Member) Label() string {
	label := m.ClientID + " on " + m.Host
	if m.InstanceID != "" {
		label += " (instance " + m.InstanceID + ")"
	}
	return Storable(label)
}

var trailingUUID = regexp.MustCompile(`([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// ShortMemberID is enough of a member id to tell it from the others, and to find it in logs. A classic coordinator makes ids
// of the client id and a random UUID. Other ids are left whole.
func ShortMemberID(id string) string {
	if found := trailingUUID.FindStringSubmatch(id); found != nil {
		return found[1]
	}
	return id
}

// Identity tells the member from replicas with the same client id and host.
func (m *Member) Identity() string {
	if m.InstanceID != "" {
		return "instance " + m.InstanceID
	}
	return "id " + ShortMemberID(m.ID)
}

// DistinctLabel is a Label that no other member shares. It cuts what a client has made too long.
func (m *Member) DistinctLabel() string {
	return Storable(fmt.Sprintf("%.100s on %s (%.260s)", m.ClientID, m.Host, m.Identity()))
}

// MemberLabels names some members for people.
func MemberLabels(members []Member) []string {
	labels := make([]string, len(members))
	for i := range members {
		labels[i] = members[i].Label()
	}
	return labels
}

// Rebalancing reports whether a classic group is between two generations.
func (g *Group) Rebalancing() bool {
	return g.State == PreparingRebalance || g.State == CompletingRebalance
}

// Missing reports whether Kafka answered that there is no such group.
func (g *Group) Missing() bool { return g.Err == nil && g.State == Dead }

// HasMembers reports whether consumers have joined, even ones that Tidemark cannot list.
func (g *Group) HasMembers() bool {
	return len(g.Members) > 0 || g.State != Empty && g.State != Dead && g.State != ""
}

// Unsubscribed reports whether the group is running, but none of its members reads the topic.
func (g *Group) Unsubscribed(topic string) bool {
	subscriptionsKnown := g.Type != Classic || g.Protocol == "consumer"
	if g.State != Stable || len(g.Members) == 0 || !subscriptionsKnown {
		return false
	}
	return !slices.ContainsFunc(g.Members, func(m Member) bool { return slices.Contains(m.Topics, topic) })
}

// IsSimple reports whether no member has ever joined the group, so that all its commits came from outside any membership.
func (g *Group) IsSimple() bool { return g.Type == Classic && g.Protocol == "" && !g.HasMembers() }

// Application is what runs a group, where that is more than plain consumers.
type Application string

// The applications that Tidemark can tell.
const (
	StreamsApplication Application = "streams"
	ConnectSink        Application = "connect-sink"
	ConnectWorkers     Application = "connect-workers"
)

// Application tells what runs the group. It is empty for plain consumers.
func (g *Group) Application() Application {
	switch {
	case g.IsConnectWorkers():
		return ConnectWorkers
	case g.IsStreams():
		return StreamsApplication
	case g.SinkConnector() != "":
		return ConnectSink
	}
	return ""
}

// NoConsumer reports whether the group's members use it for something other than reading topics, as Connect's workers
// and the schema registry do.
func (g *Group) NoConsumer() bool {
	otherProtocol := g.Type == Classic && g.Protocol != "" && g.Protocol != "consumer"
	return otherProtocol && len(g.Positions) == 0 && (g.Err == nil || g.IsConnectWorkers())
}

// IndexOf finds the group's position on a partition.
func (g *Group) IndexOf(partition Partition) (i int, found bool) {
	return sort.Find(len(g.Positions), func(i int) int { return partition.Compare(g.Positions[i].Log.Partition) })
}

// SameCommits reports whether two reads of a group found it at the same offsets.
func (g *Group) SameCommits(other *Group) bool {
	for pair := range Pairs(g, other) {
		if OffsetOf(pair.Was.Commit) != OffsetOf(pair.Is.Commit) {
			return false
		}
	}
	return true
}

// SameAssignment reports whether two reads of a group found the same members, each with as many partitions.
func (g *Group) SameAssignment(other *Group) bool {
	return slices.EqualFunc(g.Members, other.Members, func(a, b Member) bool { return a.ID == b.ID && len(a.Owns) == len(b.Owns) })
}

// CommitOn returns the group's commit on a partition.
func (g *Group) CommitOn(partition Partition) Maybe[Commit] {
	i, found := g.IndexOf(partition)
	if !found {
		return Maybe[Commit]{}
	}
	return g.Positions[i].Commit
}

// Position is where a group stands on one partition.
type Position struct {
	Log    *Log
	Commit Maybe[Commit] // of a share group, the start offset
	Owner  *Member       // of a share group's several, the first
	// Delivered counts the offsets past a share group's start offset that the broker leaves out of its lag. Those are the records
	// that are acknowledged or archived, and any that were written between the broker's count and the read of the log end.
	Delivered int32
	// Negative is set where the group has committed a negative offset, such as librdkafka's -1001.
	// Consumers take that for no commit, and so Commit is unknown.
	Negative bool
}

// Listed reports whether Kafka lists the partition among the group's commits, as it does a negative one.
func (p Position) Listed() bool { return p.Commit.Known || p.Negative }

// NeverWritten reports whether the partition has neither a commit nor a record. Some consumers make no commit until it has one.
func (p Position) NeverWritten() bool {
	return !p.Commit.Known && p.Log.Watermarks.Known && p.Log.Watermarks.Value.Start == p.Log.Watermarks.Value.End
}

// OwnerOrZero returns the partition's owner, or a member whose fields are all empty.
func (p Position) OwnerOrZero() Member {
	if p.Owner == nil {
		return Member{}
	}
	return *p.Owner
}

// Next returns the offset from which the group's records are unread. For any but a share group that is the commit.
// Kafka stores a start offset only with the next acknowledgement, so it trails even a group that is done with every record.
func (p Position) Next() int64 { return p.Commit.Value.Offset + int64(p.Delivered) }

// Lag counts the offsets that the group has yet to read and that the log still holds.
func (p Position) Lag() Maybe[int64] {
	if !p.Commit.Known || !p.Log.Watermarks.Known {
		return Maybe[int64]{}
	}
	watermarks := p.Log.Watermarks.Value
	return Some(watermarks.End - watermarks.Clamp(p.Next()))
}

// Lost counts the offsets that retention deleted before the group read them.
func (p Position) Lost() Maybe[int64] {
	if !p.Lag().Known {
		return Maybe[int64]{}
	}
	return Some(max(p.Log.Watermarks.Value.Start-p.Next(), 0))
}

// PastEnd reports whether the commit lies beyond the end of the log.
func (p Position) PastEnd() bool {
	return p.Lag().Known && p.Commit.Value.Offset > p.Log.Watermarks.Value.End
}

// Totals sums up a group's positions.
type Totals struct {
	Lag     Maybe[int64] // unknown when no partition's lag is known
	Lost    int64
	Unknown int // partitions left out of Lag
	PastEnd int
	Topics  []string

	lacksTopic bool
}

// Partial reports whether Lag lacks a part: some partitions, or a topic that Kafka hides.
func (t *Totals) Partial() bool { return t.Unknown > 0 || t.lacksTopic }

// Totals sums up the group's positions.
func (g *Group) Totals() Totals {
	t := Totals{lacksTopic: g.TopicsHidden}
	for _, p := range g.Positions {
		if n := len(t.Topics); n == 0 || t.Topics[n-1] != p.Log.Topic {
			t.Topics = append(t.Topics, p.Log.Topic)
		}
		lag := p.Lag()
		if !lag.Known && !p.NeverWritten() {
			t.Unknown++
			continue
		}
		t.Lag = Some(t.Lag.Value + lag.Value)
		t.Lost += p.Lost().Value
		if p.PastEnd() {
			t.PastEnd++
		}
	}
	return t
}

// Savable reports whether the group has commits, and a name that the database can hold.
func (g *Group) Savable() bool { return len(g.Positions) > 0 && CheckGroupName(g.Name) == nil }
