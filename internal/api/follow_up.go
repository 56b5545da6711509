package api

import (
	"time"

	"tidemark/offsets/follow"
	"tidemark/offsets/reset"
)

// FollowUp is what has been seen of a plan's groups since it was written.
type FollowUp struct {
	Plan    int64           `json:"plan"`
	Outcome reset.FollowUp  `json:"outcome" enum:"following,done,too-fast,overwritten,superseded,timed-out" doc:"It is overwritten as soon as one group is."`
	Detail  string          `json:"detail"`
	Groups  []FollowedGroup `json:"groups" doc:"Those that call for attention first."`
	Total   int             `json:"total" doc:"The groups, on all pages."`
}

// FollowedGroup is one group of a follow-up.
type FollowedGroup struct {
	follow.MovedGroup
	ReplaySize   int64      `json:"replay_size" doc:"In offsets."`
	Replayed     int64      `json:"replayed"`
	ReplayEndsAt *time.Time `json:"replay_ends_at" doc:"At its pace so far. Null until that is known."`
}
