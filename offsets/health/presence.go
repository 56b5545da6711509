package health

import (
	"fmt"
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets/change"
)

const (
	downAfter      = 90 * time.Second // longer than a restart or a scale-up from zero usually takes
	minServiceRun  = 30 * time.Second // for which a service runs on once it has read its backlog
	maxJobOvertime = 10 * time.Minute
	maxJobRun      = 8 * time.Hour
	minNightPause  = 6 * time.Hour // after one such pause a group is a job; shorter ones must repeat

	abandonedAfter       = 4 * 24 * time.Hour // a job that rests over the weekend is back sooner
	abandonedUnseenAfter = 24 * time.Hour
)

// Role is how a group has been seen to run. History stores the numbers.
type Role uint8

// The roles.
const (
	Unseen     Role = iota // it was found stopped, and has done nothing since
	Occasional             // it has run or committed, in no pattern yet
	Job                    // it comes back by itself, after pauses that are longer than its runs
	Service                // it stays and waits for records, so it is missed when it is gone
)

// Presence is when a group runs. It tells a service that is down from a job between runs, and from a group that nobody uses.
type Presence struct {
	Role      Role
	Running   bool
	Overtaken bool // retention had deleted unread records before it was first read

	// Since is when its run began or, if it is stopped, when it last ran or committed.
	// For a stopped group it is moved on by any time for which it was not watched.
	Since      Millis
	LongestRun time.Duration // of those that have ended
	Pause      time.Duration // the latest that was longer than any run
}

// updatePresence follows the group's runs and pauses to this read. It needs the ages.
func (h *Health) updatePresence(last *Health, read *Read) {
	p, now := last.Presence, MillisOf(h.ReadAt)
	var unwatched Millis
	if change.Late(last.ReadAt, read.Began, read.Interval) {
		unwatched = now - MillisOf(last.ReadAt)
	}
	switch {
	case p.Since == 0:
		p = h.firstPresence(last, read)
	case p.Running:
		h.drainedAt = last.drainedAt
		if h.drainedAt == 0 && h.Age.Known && h.Age.Value <= now.Sub(p.Since)+read.Interval {
			h.drainedAt = now
		}
		if h.Running() {
			p.runOn(h.drainedAt, now)
		} else {
			p.stop(h.drainedAt, MillisOf(last.ReadAt))
			p.Since += unwatched
		}
	case h.Running():
		p.start(now.Sub(p.Since), now)
	case slices.ContainsFunc(h.Partitions, func(t PartitionState) bool { return !t.commitUnchanged }):
		p.Role, p.Since = max(p.Role, Occasional), now
	default:
		p.Since += unwatched
	}
	h.Presence = p
	h.Abandoned = h.abandoned(read)
}

func (h *Health) firstPresence(last *Health, read *Read) Presence {
	p := Presence{Running: h.Running(), Since: MillisOf(h.ReadAt)}
	// A group that appears after a read which listed them all has just committed, unless an undo has brought it back from the dead.
	appeared := last.ReadAt.IsZero() && !last.Began.IsZero() && !read.Changes.Group(h.Name).Undone
	if p.Running || appeared || !h.LastMember.IsZero() {
		p.Role = Occasional
	} else {
		p.Overtaken = h.Lost > 0
	}
	return p
}

func (p *Presence) start(pause time.Duration, now Millis) {
	p.Role, p.Running, p.Since = max(p.Role, Occasional), true, now
	if pause <= p.LongestRun {
		return
	}
	if regular := (pause - p.Pause).Abs() < p.Pause/4; regular || pause >= minNightPause {
		p.Role = Job
	}
	p.Pause = pause.Truncate(time.Second)
}

// runOn takes a run that goes on. DrainedAt is when the group had read the backlog that it began with, or 0.
func (p *Presence) runOn(drainedAt, now Millis) {
	outlastsAJob := now.Sub(p.Since) >= maxJobRun || p.Role == Job && now.Sub(p.Since) > p.Pause
	// A job may go on to read what has arrived while it drained, which takes less time than the backlog did.
	overtime := min(max(drainedAt.Sub(p.Since), minServiceRun), maxJobOvertime)
	waitsForRecords := p.Role != Job && drainedAt != 0 && now.Sub(drainedAt) >= overtime
	if outlastsAJob || waitsForRecords {
		p.Role = Service
	}
}

func (p *Presence) stop(drainedAt, lastRunning Millis) {
	run := lastRunning.Sub(p.Since)
	if unfinished := drainedAt == 0 && run >= minServiceRun; unfinished && p.Role != Job {
		p.Role = Service
	}
	p.Running, p.Since, p.LongestRun = false, lastRunning, max(p.LongestRun, run.Truncate(time.Second))
}

// Idle returns for how long the group has been watched with no member and no change to its commits.
func (h *Health) Idle() time.Duration {
	if h.Running() || h.Presence.Since == 0 {
		return 0
	}
	return max(MillisOf(h.ReadAt).Sub(h.Presence.Since), 0)
}

// abandoned reports whether there is evidence that nobody uses the group. Of one that was never seen to run, Kafka's own counts.
func (h *Health) abandoned(read *Read) bool {
	if h.Presence.Role != Unseen {
		return h.Idle() >= abandonedAfter
	}
	unused := max(h.Idle(), h.Age.Value)
	if emptySince, logged := read.ExpiryClocks[h.Name]; logged && countsFromLastMember(&h.Group) {
		unused = max(unused, h.ReadAt.Sub(emptySince))
	}
	return h.Presence.Overtaken || unused > abandonedUnseenAfter
}

// DownFor returns for how long records have been waiting for a service that is gone.
func (h *Health) DownFor() time.Duration {
	if h.Presence.Role != Service || h.Running() || h.Abandoned {
		return 0
	}
	var longest time.Duration
	for i := range h.Partitions {
		t := &h.Partitions[i]
		// Until it has been probed, a small lag may be nothing but transaction markers.
		if t.Unread && (t.Exact || t.unreadOffsets(&h.Positions[i]) > fewOffsets) {
			longest = max(longest, MillisOf(h.ReadAt).Sub(t.Oldest))
		}
	}
	return min(longest, h.Idle())
}

func down(h *Health) string {
	if h.DownFor() < downAfter {
		return ""
	}
	gone := "nothing has committed for it for " + human.Duration(h.Idle())
	if !h.LastMember.IsZero() {
		gone = "its last member left " + human.Duration(h.ReadAt.Sub(h.LastMember)) + " ago"
	}
	return fmt.Sprintf("It has been running as a service, but %s, with %s unread.", gone, human.Count(h.Lag.Value, "offset"))
}

// presenceRemark says why a group that is not running raises no alarm.
func (h *Health) presenceRemark() string {
	switch {
	case h.Abandoned:
		return " It looks abandoned."
	case h.Presence.Role == Job && !h.Running():
		return " It runs as a job, and last paused for " + human.Duration(h.Presence.Pause) + "."
	}
	return ""
}
