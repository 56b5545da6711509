package snapshot

// Basis is the record that a resume time was read from.
type Basis string

// The bases. Each record lies at or before the place where the group goes on, so on a copy of the log in the same order,
// the first record that is not older than it is never past that place, whatever the order of the timestamps.
const (
	FirstUnread Basis = "first-unread"
	LastRead    Basis = "last-read" // the group was caught up
	Earlier     Basis = "earlier"   // an entry of the time index, or the start of the log
)

// Resume is where a group goes on, as a record time. Unlike an offset, that holds on another cluster.
type Resume struct {
	By         Basis `json:"by" enum:"first-unread,last-read,earlier"` // empty if the time is unknown
	Timestamp  int64 `json:"timestamp" doc:"In milliseconds since 1970."`
	Disorder   int64 `json:"disorder_ms,omitempty" doc:"How much older than that the oldest unread record was, among those looked at."`
	Partitions int32 `json:"partitions" doc:"Of the topic."`
}

// Exact reports whether the time is that of a record next to the commit.
func (r Resume) Exact() bool { return r.By == FirstUnread || r.By == LastRead }
