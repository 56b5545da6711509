package offsets

import "time"

// Ages holds the age of the oldest unread record, for the partitions where it has been read.
// It is 0 where nothing but transaction markers is left.
type Ages map[Partition]time.Duration

// Of returns the age at a position. With no lag it is 0, read or not.
func (a Ages) Of(p Position) Maybe[time.Duration] {
	if p.Lag() == Some[int64](0) {
		return Some[time.Duration](0)
	}
	age, known := a[p.Log.Partition]
	return Maybe[time.Duration]{age, known}
}

// Oldest returns the greatest age among a group's positions. It is unknown if any of them is.
func (a Ages) Oldest(g *Group) (oldest Maybe[time.Duration]) {
	for _, p := range g.Positions {
		age := a.Of(p)
		if !age.Known {
			return age
		}
		oldest = Some(max(oldest.Value, age.Value))
	}
	return oldest
}

// Status sums up how a group is doing.
type Status string

// The statuses that one reading can show.
const (
	LosingData Status = "losing-data"
	Unknown    Status = "unknown"
	Stopped    Status = "stopped"
	CaughtUp   Status = "caught-up"
)

// Status judges a group by one reading, and gives the evidence. Stale says why that reading is not current, if it is not.
func (g *Group) Status(totals Totals, ages Ages, committing bool, stale string) (Status, string) {
	switch {
	case totals.Lost > 0:
		return LosingData, "Retention deleted " + Count(totals.Lost, "unread offset") + "."
	case stale != "":
		return Unknown, "The group could not be read: " + stale
	case totals.PastEnd > 0:
		return Unknown, "The commit lies past the log end on " + Count(totals.PastEnd, "partition") + "."
	case totals.Unknown > 0:
		return Unknown, "The lag of " + Count(totals.Unknown, "partition") + " is unknown."
	case !totals.Lag.Known:
		return Unknown, "The group has no commits that Tidemark can read."
	case !g.HasMembers() && !committing:
		return Stopped, "The group has no members, and a lag of " + Number(totals.Lag.Value) + "."
	case ages.Oldest(g) == Some[time.Duration](0):
		return CaughtUp, "No record is unread."
	}
	return Unknown, "The group runs with a lag of " + Number(totals.Lag.Value) + ". One reading cannot tell whether it keeps up."
}
