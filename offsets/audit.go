package offsets

import "time"

// Entry is one line of the audit log, without its rows.
type Entry struct {
	ID         int64
	Time       time.Time
	Cluster    string // empty for what concerns no cluster, such as accounts
	Actor      string
	Action     string // such as "plan.applied" or "snapshot.deleted"
	Subject    string // the plan's title, or the name of the snapshot or account
	Reason     string // in the actor's words
	Detail     string // in Tidemark's
	Plan       int64
	Snapshot   int64
	Groups     []string // when read, only the first few
	GroupCount int
	Rows       int
}
