package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
	"tidemark/store"
)

const (
	outsideChanges   = 1000
	seededPartitions = 3
	seededRecords    = 3000
)

// seededGroup is a group in the seeded test, with all that it has really gone through.
type seededGroup struct {
	name, kind string
	member     *kgo.Client
	txn        *transactor

	at       map[int32]int64
	held     map[int32][]string // each offset that a partition has had, in order
	changes  []outsideChange
	forwards int // from outside, in a row
}

// outsideChange is one that must be in the audit log.
type outsideChange struct {
	kind, rows string
	origin     audit.Origin
	during     offsets.Window
}

// seededRun makes changes at random among consumers of every kind, and Tidemark's own plans.
type seededRun struct {
	*world
	random *rand.Rand
	topic  string
	groups []*seededGroup
	made   int
	down   bool
}

func newSeededRun(w *world) *seededRun {
	r := &seededRun{world: w, random: rand.New(rand.NewPCG(1, 15)), topic: w.Topic(seededPartitions, seededRecords)}
	kinds := []string{"tool", "tool", "tool", "job", "job", "classic", "classic", "transactional", "assign", "assign-bare"}
	if !KafkaBefore("4.0") {
		kinds = append(kinds, "kip848", "kip848")
	}
	for _, kind := range kinds {
		g := &seededGroup{name: Name(kind), kind: kind, at: map[int32]int64{}, held: map[int32][]string{}}
		switch kind {
		case "classic", "job":
			g.member = w.Member(g.name, r.topic)
		case "kip848":
			g.member = w.MemberWith([]kgo.Opt{kgo.ServerSideBalancer()}, g.name, r.topic)
		case "transactional":
			g.member, g.txn = w.Member(g.name, r.topic), w.transactor(g.name)
		}
		r.groups = append(r.groups, g)
	}
	return r
}

// warmUp gives each consumer its first commits, and lets those without membership become known.
func (r *seededRun) warmUp() {
	for range 12 {
		for _, g := range r.groups {
			if g.kind != "tool" && (g.kind != "job" || g.member != nil) {
				r.consume(g, r.targets(g, 1, seededPartitions))
			}
		}
		r.nextRead()
	}
	for _, g := range r.groups {
		if g.kind == "job" {
			g.member.Close()
			g.member = nil
		}
	}
	r.nextRead()
}

// targets moves some of a group's partitions one way, as far as the log lets them.
func (r *seededRun) targets(g *seededGroup, direction int64, partitions int) map[int32]int64 {
	to := map[int32]int64{}
	for _, p := range r.random.Perm(seededPartitions)[:partitions] {
		at, committed := g.at[int32(p)]
		if !committed {
			at = seededRecords / 2
		}
		if direction > 0 || committed {
			to[int32(p)] = at + direction*(1+r.random.Int64N(9))
		}
	}
	return to
}

// set notes where a group stands now, and returns the rows of that change. An offset below 0 deletes.
func (g *seededGroup) set(to map[int32]int64) string {
	var moves []reset.Move
	for _, p := range slices.Sorted(maps.Keys(to)) {
		from, committed := g.at[p]
		m := reset.Move{Chosen: true, From: offsets.Maybe[offsets.Commit]{Value: offsets.At(from), Known: committed}}
		if m.To = offsets.Some(offsets.At(to[p])); to[p] < 0 {
			m.To = offsets.Maybe[offsets.Commit]{}
			delete(g.at, p)
		} else {
			g.at[p] = to[p]
		}
		if len(g.held[p]) == 0 {
			g.held[p] = []string{"none"}
		}
		moves, g.held[p] = append(moves, m), append(g.held[p], offsets.OrNone(offsets.OffsetOf(m.To)))
	}
	return rows(moves)
}

// consume has the group's own consumer commit.
func (r *seededRun) consume(g *seededGroup, to map[int32]int64) (rows string) {
	switch {
	case g.txn != nil:
		g.txn.send(r.topic, to)
		g.txn.end(true)
	case g.kind == "assign-bare": // with no leader epochs
		r.commitAs(nil, g.name, r.topic, to, -1)
	default:
		r.commitAs(g.member, g.name, r.topic, to, 0)
	}
	return g.set(to)
}

// change makes a change that must be in the audit log.
func (r *seededRun) change(g *seededGroup, kind string, origin audit.Origin, do func() (rows string)) {
	began := time.Now().Truncate(time.Millisecond)
	rows := do()
	g.changes, r.made = append(g.changes, outsideChange{kind, rows, origin, offsets.Window{From: began, To: time.Now()}}), r.made+1
}

func (r *seededRun) byTool(g *seededGroup, kind string, to map[int32]int64) {
	if len(to) == 0 {
		return
	}
	r.change(g, kind, audit.FromOutside, func() string {
		r.commitAs(nil, g.name, r.topic, to, -1)
		return g.set(to)
	})
}

func (r *seededRun) step() {
	g, partitions, die := r.groups[r.random.IntN(len(r.groups))], 1+r.random.IntN(seededPartitions), r.random.IntN(20)
	switch {
	case g.member != nil && die < 10, strings.HasPrefix(g.kind, "assign") && die < 10:
		r.consume(g, r.targets(g, 1, partitions))
	case g.txn != nil && die < 13:
		g.txn.send(r.topic, r.targets(g, -1, partitions))
		g.txn.end(false)
	case g.member != nil: // a rewind that is read past at once
		before := maps.Clone(g.at)
		r.change(g, "rewind", audit.FromMember, func() string { return r.consume(g, r.targets(g, -1, partitions)) })
		r.consume(g, before)
	case g.kind == "assign" && die < 14:
		r.byTool(g, "jump", r.targets(g, 1, partitions))
		r.consume(g, r.targets(g, 1, seededPartitions))
	case strings.HasPrefix(g.kind, "assign"):
		r.byTool(g, "rewind", r.targets(g, -1, partitions))
		r.consume(g, r.targets(g, 1, seededPartitions))
	case g.kind == "job" && die == 0: // it joins, commits and leaves
		g.member = r.Member(g.name, r.topic)
		r.consume(g, r.targets(g, 1, partitions))
		g.member.Close()
		g.member = nil
	default:
		r.stepStopped(g, partitions, die)
	}
}

func (r *seededRun) stepStopped(g *seededGroup, partitions, die int) {
	back := r.targets(g, -1, partitions)
	switch {
	case die < 3 && len(back) > 0 && !r.down:
		to := r.targets(g, 1-2*int64(die%2), partitions)
		r.plan(g, to)
	case die < 6 && len(back) > 0:
		g.forwards = 0
		r.change(g, "deleted", audit.FromOutside, func() string {
			var doomed kadm.TopicsSet
			for p := range back {
				doomed.Add(r.topic, p)
				back[p] = -1
			}
			r.insist("a deletion", func() error {
				answer, err := r.Admin.DeleteOffsets(r.t.Context(), g.name, doomed)
				return cmp.Or(err, answer.Error())
			})
			return g.set(back)
		})
	case die < 12 && len(back) > 0, g.forwards == 8: // one more in a row, and the next would be taken for a consumer's
		if len(back) > 0 {
			g.forwards = 0
		}
		r.byTool(g, "rewind", back)
	default:
		g.forwards++
		to, kind := r.targets(g, 1, partitions), "first-commit"
		for p := range to {
			if _, committed := g.at[p]; committed {
				kind = "jump"
			}
		}
		r.byTool(g, kind, to)
	}
}

func (r *seededRun) plan(g *seededGroup, to map[int32]int64) {
	if len(to) == 0 {
		return
	}
	request := request(reset.ToCurrent{}, g.name, r.topic)
	request.Options = reset.Options{AssumeStopped: true, CreateGroup: true}
	for p := range int32(seededPartitions) {
		offset, chosen := to[p]
		request.Edits = append(request.Edits, reset.Edit{GroupPartition: row(g.name, r.topic, p), Chosen: chosen, Offset: &offset})
	}
	r.move(request)
	g.set(to)
}

// run makes the changes. Twice Tidemark is down for some, and twice every coordinator moves.
func (r *seededRun) run() {
	interruptions := []func(){
		func() { r.stop(); r.down = true }, func() { r.start(); r.down = false }, r.failOver,
		func() { r.stop(); r.down = true; r.failOver() }, func() { r.start(); r.down = false },
	}
	for done := 0; r.made < outsideChanges; r.step() {
		if done < len(interruptions) && r.made >= (done+1)*outsideChanges/(len(interruptions)+1) {
			interruptions[done]()
			done++
		}
	}
}

// failOver moves every coordinator. Before 4.0, Kafka acknowledges a deletion before it is replicated, and would lose the latest.
func (r *seededRun) failOver() {
	commitAtEachCoordinator(r.t, r.Cluster, r.topic)
	r.moveCoordinators()
}

// recordedEvents lists a group's events, oldest first, with their rows.
func (r *seededRun) recordedEvents(g *seededGroup) (entries []*audit.Entry, moves [][]reset.Move) {
	all := store.AuditFilter{Group: g.name, Only: store.Events, Limit: 2 * outsideChanges}
	entries, err := r.svc.AuditLog().List(r.t.Context(), all)
	Check(r.t, err)
	slices.Reverse(entries)
	for _, entry := range entries {
		rows, _, err := r.svc.AuditLog().Moves(r.t.Context(), entry, store.RowFilter{})
		Check(r.t, err)
		moves = append(moves, rows)
	}
	return entries, moves
}

// awaitHeld waits until no jump is held back any more.
func (r *seededRun) awaitHeld() {
	r.reads(12)
	Eventually(r.t, "the held jumps", func() bool {
		held, err := r.store.LoggedJumps(r.t.Context(), r.config.Name)
		return err == nil && len(held) == 0
	})
}

// These two are not parallel, since they move the shared brokers' coordinators.
func TestEachOutsideChangeIsInTheAuditLogOnce(t *testing.T) {
	w := newWorld(t, Connect(t, SharedApache(t).Brokers))
	w.followsLog()
	r := newSeededRun(w)
	defer w.DeleteTopic(r.topic) // and so its commits, which a test of all groups would meet
	r.warmUp()
	r.run()
	w.followsLog()
	r.awaitHeld()

	kinds := map[string]int{}
	for _, g := range r.groups {
		entries, moves := r.recordedEvents(g)
		for i, want := range g.changes[:min(len(g.changes), len(entries))] {
			got, what := entries[i], fmt.Sprintf("change %d of %s", i, g.name)
			kind := strings.TrimPrefix(got.Action, audit.EventPrefix)
			if kind == "overwritten" && got.Plan != 0 { // a rewind or a jump, from a plan's target
				want.kind = kind
			}
			Equal(t, what, fmt.Sprint(kind, " ", rows(moves[i]), " ", got.Origin), fmt.Sprint(want.kind, " ", want.rows, " ", want.origin))
			Equal(t, "the basis of "+what, got.Basis, audit.CommitLog)
			Equal(t, "the time of "+what+" is right", want.during.Overlaps(offsets.Window{From: got.Time, To: got.Time}), true)
			kinds[kind+" from "+string(got.Origin)]++
		}
		Equal(t, "the events of "+g.name, len(entries), len(g.changes))
	}
	t.Log(kinds)
}

func TestTimedReadsAloneReportNothingFalse(t *testing.T) {
	w := idleWorld(t, Connect(t, SharedApache(t).Brokers))
	w.denyLog()
	w.start()
	w.awaitDenial()
	Contains(t, w.site().get("/"), "comparing timed reads, which can miss some: there is no permission")
	r := newSeededRun(w)
	defer w.DeleteTopic(r.topic) // and so its commits, which a test of all groups would meet
	r.warmUp()
	r.run()
	r.awaitHeld()

	reported := 0
	for _, g := range r.groups {
		entries, moves := r.recordedEvents(g)
		for i, entry := range entries {
			what := fmt.Sprintf("%s %s of %s", entry.Action, rows(moves[i]), g.name)
			Equal(t, "the basis of "+what, entry.Basis, audit.TimedReads)
			window := offsets.Window{From: entry.Since, To: entry.Time}
			happened := slices.ContainsFunc(g.changes, func(c outsideChange) bool { return c.during.Overlaps(window) })
			Equal(t, "something outside changed the group during "+what, happened, true)
			for _, m := range moves[i] {
				from := slices.Index(g.held[m.ID], offsets.OrNone(offsets.OffsetOf(m.From)))
				inOrder := from >= 0 && slices.Contains(g.held[m.ID][from:], offsets.OrNone(offsets.OffsetOf(m.To)))
				Equal(t, "the group had those offsets, in "+what, inOrder, true)
			}
		}
		reported += len(entries)
	}
	t.Logf("%d events stand for %d changes", reported, r.made)
	Equal(t, "some changes were reported", reported > 0, true)
}
