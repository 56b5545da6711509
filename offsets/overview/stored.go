package overview

import "tidemark/offsets/commitlog"

// Activity is what the database adds to a read of one group.
type Activity struct {
	commitlog.Activity
	HistoryCut string // what history has left out of the group, and why; mostly empty
}
