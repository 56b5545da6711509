package change

import (
	"maps"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/commitlog"
)

// maxOwnRewinds is how often in an hour a group's own consumers may go back before that is no longer recorded.
const maxOwnRewinds = 200

// maxLoggedGroups is how many groups the classifier keeps track of. It is reached only while a long stretch of the log is caught up with.
const maxLoggedGroups = 100_000

// LogClassifier is the classifier for changes that come from __consumer_offsets. It names them by the same rules as those between
// two reads, and has more to go by: each is one request, in order, and it is known whether the group had members.
type LogClassifier struct {
	hold     time.Duration
	groups   map[string]*loggedGroup // only those that something but their members has lately changed
	matched  map[planRequest]time.Time
	result   LogResult
	evidence *Evidence
}

type loggedGroup struct {
	run       run
	held      []Event
	plannedAt time.Time // when a plan last wrote to it
	rewinds   int       // by its own consumers, since rewindsAt
	rewindsAt time.Time
	changedAt time.Time
}

// Evidence is what else the classifier must know of the changes that it Needs it for.
type Evidence struct {
	Writes    []Write               // the plans that have written to their groups since EvidenceSince, oldest first
	State     *offsets.ClusterState // with their topics, read after them
	Recreated map[string]time.Time  // when a topic was last found to have a new id
	Retention offsets.Maybe[time.Duration]
}

// LogResult is what some changes come to.
type LogResult struct {
	Events       []Event
	Held         []Event // that are held back from now on
	Released     []Event // that were held back: they are among Events now, or were a consumer's progress
	FirstCommits []FirstCommit
}

// Any reports whether the result has anything to store.
func (r *LogResult) Any() bool {
	return len(r.Events)+len(r.Held)+len(r.Released)+len(r.FirstCommits) > 0
}

// Add appends a later result.
func (r *LogResult) Add(later LogResult) {
	r.Events, r.FirstCommits = append(r.Events, later.Events...), append(r.FirstCommits, later.FirstCommits...)
	r.Held, r.Released = append(r.Held, later.Held...), append(r.Released, later.Released...)
}

// CompactedEvent says that the log no longer holds all that happened within a window.
func CompactedEvent(window offsets.Window) Event {
	return Event{Kind: Compacted, Window: window, Basis: audit.CommitLog}
}

// FirstCommit is the first commit after a plan's, on one of its rows.
type FirstCommit struct {
	Plan int64
	offsets.GroupPartition
	Offset int64
	Time   time.Time
}

// NewLogClassifier returns a classifier that goes on with the jumps which an earlier one held back.
func NewLogClassifier(interval time.Duration, held []Event) *LogClassifier {
	c := &LogClassifier{hold: readsToHold * interval, groups: map[string]*loggedGroup{}, matched: map[planRequest]time.Time{}}
	for _, jump := range held {
		g := c.group(jump.Group())
		g.held, g.changedAt = append(g.held, jump), jump.Window.To
	}
	return c
}

func (c *LogClassifier) group(name string) *loggedGroup {
	if c.groups[name] == nil {
		c.groups[name] = &loggedGroup{}
	}
	return c.groups[name]
}

// Needs reports whether a change takes Evidence. The steady progress of a consumer without membership does not.
func (c *LogClassifier) Needs(change *commitlog.Change) bool {
	if change.Recorded {
		return false
	}
	g := c.groups[change.Group]
	if g == nil || !onlyForward(change) || change.Time.Sub(g.plannedAt) < overwriteWindow {
		return true
	}
	consumerAtWork := g.run.steadyAt(change.Time) || likeAssignedConsumer(change) && g.run.length > 0
	return len(change.Members) > 0 || !consumerAtWork || dropsEpoch(change)
}

// Classify takes changes in order, and then lets go of the jumps that have been held long enough by the time up to which
// the log has been read.
func (c *LogClassifier) Classify(changes []commitlog.Change, evidence *Evidence, readAt time.Time) LogResult {
	c.result, c.evidence = LogResult{}, evidence
	writes := byGroup(evidence.Writes)
	for i := range changes {
		c.classify(&changes[i], writes[changes[i].Group])
	}
	for name, g := range c.groups {
		if len(g.held) > 0 && readAt.Sub(g.held[len(g.held)-1].Window.To) > c.hold {
			c.release(g)
		}
		if len(g.held) == 0 && readAt.Sub(g.changedAt) > overwriteWindow {
			delete(c.groups, name)
		}
	}
	if len(c.groups) > maxLoggedGroups {
		c.forgetOldestHalf()
	}
	maps.DeleteFunc(c.matched, func(_ planRequest, at time.Time) bool { return readAt.Sub(at) > overwriteWindow })
	return c.result
}

func (c *LogClassifier) forgetOldestHalf() {
	names := slices.SortedFunc(maps.Keys(c.groups), func(a, b string) int { return c.groups[a].changedAt.Compare(c.groups[b].changedAt) })
	for _, name := range names[:len(names)/2] {
		c.release(c.groups[name])
		delete(c.groups, name)
	}
}

func (c *LogClassifier) classify(change *commitlog.Change, writes []Write) {
	g := c.group(change.Group)
	g.changedAt = change.Time
	if change.Recorded {
		g.run.take(change)
		return
	}
	if len(g.held) > 0 && change.Time.Sub(g.held[len(g.held)-1].Window.To) > c.hold {
		c.release(g)
	}
	steps, ours := c.stepsOf(change, writes)
	if ours {
		g.plannedAt = change.Time
		return
	}
	g.run.take(change)
	byConsumer := len(change.Members) > 0 || change.Transactional
	switch {
	case slices.ContainsFunc(steps, func(s step) bool { return s.kind != Jump }):
		c.recordMove(g, change, steps, byConsumer)
	case !change.Compacted && !byConsumer && onlyForward(change):
		c.judgeAdvance(g, change, steps)
	}
}

// recordMove records a change that no consumer which reads on makes. What a member moved forward beside it is progress.
func (c *LogClassifier) recordMove(g *loggedGroup, change *commitlog.Change, steps []step, byConsumer bool) {
	c.release(g)
	event := c.eventOf(change, steps, func(s *step) bool { return s.kind != Jump || !byConsumer && !change.Compacted })
	if event.Kind == Rewind && (byConsumer || g.run.steady) {
		if change.Time.Sub(g.rewindsAt) > time.Hour {
			g.rewinds, g.rewindsAt = 0, change.Time
		}
		g.rewinds++
		if g.rewinds > maxOwnRewinds {
			return
		}
		event.LastOfMany = g.rewinds == maxOwnRewinds
	}
	c.result.Events = append(c.result.Events, event)
}

// judgeAdvance decides whether commits that went forward in a group with no members are an admin's or a consumer's.
// Their records look alike.
func (c *LogClassifier) judgeAdvance(g *loggedGroup, change *commitlog.Change, steps []step) {
	byTool, all := dropsEpoch(change), func(*step) bool { return true }
	switch {
	case !byTool && g.run.steady:
		c.result.Released, g.held = append(c.result.Released, g.held...), nil
	case len(steps) == 0, !byTool && likeAssignedConsumer(change):
	case byTool || change.HadMembers:
		c.release(g)
		c.result.Events = append(c.result.Events, c.eventOf(change, steps, all))
	default:
		jump := c.eventOf(change, steps, all)
		jump.Incidental = true
		g.held, c.result.Held = append(g.held, jump), append(c.result.Held, jump)
	}
}

func (c *LogClassifier) release(g *loggedGroup) {
	c.result.Events, c.result.Released, g.held = append(c.result.Events, g.held...), append(c.result.Released, g.held...), nil
}

func (c *LogClassifier) eventOf(change *commitlog.Change, steps []step, belongs func(*step) bool) Event {
	slices.SortFunc(steps, func(a, b step) int { return a.log.Compare(b.log.Partition) })
	e := eventOf(&offsets.Group{Name: change.Group}, offsets.Window{From: change.Time, To: change.Time}, steps, belongs)
	e.Basis, e.LogOffset, e.Origin = audit.CommitLog, change.LogOffset, audit.FromOutside
	if e.Kind == Jump && e.countRows().first == len(e.Moves) {
		e.Kind = FirstCommitted
	}
	switch deletion := !change.Steps[0].ExpiryClock.IsZero(); {
	case change.Compacted, e.Kind == Expired:
		e.Origin = ""
	case len(change.Members) > 0 && !deletion:
		e.Origin, e.Members = audit.FromMember, offsets.MemberLabels(change.Members)
	}
	return *e
}
