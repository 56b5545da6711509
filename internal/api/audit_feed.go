package api

import "time"

// Feed is a page of the audit log, oldest first. No entry with an id up to NextAfter can still appear.
type Feed struct {
	Items     []Entry    `json:"items"`
	NextAfter int64      `json:"next_after" doc:"Pass as after to go on. The id of the last item will do too."`
	More      bool       `json:"more" doc:"Whether further entries are ready now."`
	Since     *time.Time `json:"since,omitempty" doc:"The time that since was taken for. Pass it on, so that a while ago does not move."`
	Until     *time.Time `json:"until,omitempty" doc:"The same for until."`
}
