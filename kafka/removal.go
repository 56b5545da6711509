package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"tidemark/internal/pace"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

const (
	holdFor        = shortestSession * 3 / 4 // how long a held rebalance is relied on
	rejoinLull     = 100 * time.Millisecond  // with no member joining, after which no other is about to
	rebalanceWait  = 15 * time.Second        // outlasts a usual rebalance, and a coordinator's failover
	assignmentCalm = 2 * time.Second         // in which a member that polls has fetched the commits of its new partitions
	assignmentWait = time.Minute             // a large KIP-848 group takes several heartbeats to settle
	removalPolling = 10 * time.Millisecond
)

var (
	errMemberWasBack = errors.New("a member was back before the commit")
	errReassigning   = errors.New("the members kept changing partitions, and removing them then could end some")
	errPendingTxn    = errors.New("an open transaction holds a commit of the group")
)

// WorthAnotherRemoval reports whether an attempt failed for a reason that may well pass.
func WorthAnotherRemoval(err error) bool {
	if _, fromKafka := errors.AsType[explainedError](err); fromKafka {
		return retriable(err) || unanswered(err)
	}
	return errors.Is(err, errMemberWasBack)
}

// Removal empties one running group, so that Kafka takes a commit from outside. Each attempt is an Empty and then a Write.
//
// Between the two, the group's last commits must be stored, and a busy consumer is back sooner than that. So a classic group is
// held in a rebalance meanwhile: its members can join, but none gets a partition or can commit. Write then removes them again.
// The members of a KIP-848 group come back only at their next heartbeat. Until then one may commit as if from outside the group,
// so the placeholder stays in it meanwhile, and Write removes that.
type Removal struct {
	Removed []offsets.Member // so far; a consumer is here once for each time that it was removed

	client      *Client
	state       *offsets.ClusterState // in which the group was checked
	group       string
	assigned    Assignment
	placeholder placeholder
	heldUntil   time.Time      // zero unless the group is held
	members     int            // that this attempt removed
	last        *offsets.Group // as Empty returned it
}

// NewRemoval returns a removal that has done nothing yet. Release must be called once it has.
// What earlier reads know of the group's assignment, if anything, spares it the wait to see that hold.
func (c *Client) NewRemoval(plan int64, group string, state *offsets.ClusterState, assigned Assignment) *Removal {
	return &Removal{
		client: c, state: state, group: group, assigned: assigned,
		placeholder: placeholder{client: c, group: group, instanceID: placeholderID(plan)},
	}
}

// Read reads the group in one round trip. Its members are the real ones.
func (r *Removal) Read(ctx context.Context) *offsets.Group {
	g := r.fetch(ctx).assemble(r.state)
	return r.WithoutPlaceholder(&g)
}

// WithoutPlaceholder returns a read of the group with only its real members.
func (r *Removal) WithoutPlaceholder(g *offsets.Group) *offsets.Group {
	without := *g
	without.Members = slices.DeleteFunc(slices.Clone(g.Members), r.placeholder.is)
	return &without
}

// fetch reads the group's members and commits.
func (r *Removal) fetch(ctx context.Context) *fetchedGroup {
	return r.ask(ctx, func(addr string, g *fetchedGroup) { r.client.askCoordinator(ctx, addr, []*fetchedGroup{g}, true) })
}

// describe reads only its members.
func (r *Removal) describe(ctx context.Context) *fetchedGroup {
	return r.ask(ctx, func(addr string, g *fetchedGroup) { r.client.askAll(ctx, addr, describeRequests([]*fetchedGroup{g})) })
}

func (r *Removal) ask(ctx context.Context, fillIn func(coordinator string, g *fetchedGroup)) *fetchedGroup {
	g := &fetchedGroup{Name: r.group, Type: r.state.Group(r.group).Type}
	addr, err := r.client.coordinator(ctx, r.group)
	if g.fail(err); err == nil {
		fillIn(addr, g)
	}
	if g.Err != nil {
		r.client.routes.setCoordinator(r.group, "")
	}
	g.sortMembers()
	return g
}

// Empty removes the group's members, and returns the group with the last commits that they made.
func (r *Removal) Empty(ctx context.Context) (*offsets.Group, error) {
	r.Release(ctx)
	g := r.describeWhenCalm(ctx)
	var ours []offsets.Member // that go with the real members
	switch {
	case g.Err != nil || len(g.Members) == 0:
	case g.Type == offsets.Classic:
		g = r.hold(ctx, g)
		ours = r.placeholder.quit()
	default:
		r.placeholder.joinConsumerGroup(ctx)
	}
	if g.Err != nil {
		return nil, g.Err
	}
	members := r.WithoutPlaceholder(&g.Group).Members
	r.members = len(members)
	if err := r.remove(ctx, members, ours); err != nil {
		return nil, err
	}
	// A transaction that has sent its offsets already may still commit them.
	for deadline := time.Now().Add(holdFor / 2); ; {
		r.last = r.Read(ctx)
		if !r.last.PendingTxnCommit {
			return r.last, r.last.Err
		}
		if time.Now().After(deadline) || !pace.Sleep(ctx, removalPolling) {
			return nil, errPendingTxn
		}
	}
}

// describeWhenCalm waits a while for a rebalance to end. Kafka does not let a classic group become empty during its initial one.
func (r *Removal) describeWhenCalm(ctx context.Context) *fetchedGroup {
	for began := time.Now(); ; {
		g := r.describe(ctx)
		waited := time.Since(began)
		if g.Type == offsets.Consumer && len(g.Members) > 0 {
			if r.assigned.settled(&g.Group) {
				return g
			}
			if waited > assignmentWait {
				g.fail(errReassigning)
				return g
			}
		} else if calm := !g.Rebalancing() && !retriable(g.Err) && !unanswered(g.Err); calm || waited > rebalanceWait {
			return g
		}
		if !pace.Sleep(ctx, 5*removalPolling) {
			return g
		}
	}
}

// Assignment is a group's members with their partitions, and since when they are known to be so.
type Assignment struct {
	Group *offsets.Group
	Since time.Time
}

// settled takes in a read of a KIP-848 group, and reports whether no member is about to get a partition, or has just got one.
// A Java consumer ends if it is removed between getting a partition and fetching its commit.
func (a *Assignment) settled(g *offsets.Group) bool {
	if a.Group == nil || !g.SameAssignment(a.Group) {
		*a = Assignment{g, time.Now()}
	}
	if g.State == offsets.Stable {
		return time.Since(a.Since) > assignmentCalm
	}
	return time.Since(a.Since) > rebalanceWait // it is stuck, on a member that has hung or died
}

// hold starts a rebalance that cannot complete, and returns the group as it is then. If Kafka lets no other member join,
// the group is not held. The rebalance must start while there are members, since it lasts no longer than they would wait.
func (r *Removal) hold(ctx context.Context, g *fetchedGroup) *fetchedGroup {
	candidates := usualSubscriptions()
	if g.State == offsets.Stable {
		candidates = []subscription{g.subscription}
	}
	until := time.Now().Add(holdFor)
	if !r.placeholder.reserve(ctx, candidates) {
		return g
	}
	r.heldUntil = until
	if g.State == offsets.PreparingRebalance {
		return g
	}
	return r.placeholder.join(ctx, r.describe)
}

// remove removes real members together with our own, and notes the real ones.
func (r *Removal) remove(ctx context.Context, members, ours []offsets.Member) error {
	removed, err := r.client.leave(ctx, r.group, slices.Concat(members, ours))
	isOurs := func(m offsets.Member) bool {
		return slices.ContainsFunc(ours, func(own offsets.Member) bool { return own.ID == m.ID })
	}
	r.Removed = append(r.Removed, slices.DeleteFunc(removed, isOurs)...)
	return err
}

// Write writes the rows that are in flight, as Client.Write does. After an error, those that are still in flight were not sent.
// If the group stays empty, a placeholder joins it: aiokafka commits its old position once it finds that it was removed,
// as may a Java KIP-848 consumer until its rebalance listener has run. Only a group that has members refuses that.
func (r *Removal) Write(ctx context.Context, rows []reset.Move) error {
	back, err := r.membersBack(ctx)
	if err != nil {
		return err
	}
	left, ours := make(chan struct{}), r.placeholder.withdraw()
	go func() {
		defer close(left)
		_ = r.remove(ctx, back, ours) // the answer to the write tells whether it worked
	}()
	w := r.client.newWriter(r.state)
	w.race = &race{left: left}
	w.write(ctx, rows)
	<-left
	if w.race.lost {
		return errMemberWasBack
	}
	written := slices.ContainsFunc(rows, func(m reset.Move) bool { return m.Result.MayHaveWritten() })
	switch {
	case !written || len(r.Removed) == 0:
	case r.last.Type == offsets.Consumer:
		r.placeholder.joinConsumerGroup(ctx)
	case r.placeholder.subscription.assignor != "":
		r.placeholder.join(ctx, r.describe)
	}
	return nil
}

// membersBack lists the members that wait in a held group. A LeaveGroup that misses one fails to empty the group,
// so it waits while they keep coming. It fails if one may have committed since Empty.
func (r *Removal) membersBack(ctx context.Context) ([]offsets.Member, error) {
	if r.heldUntil.IsZero() {
		return nil, nil
	}
	for count, since := 0, time.Now(); ; {
		g := r.Read(ctx)
		waiting := len(g.Members) == 0 || g.State == offsets.PreparingRebalance
		switch {
		case g.Err != nil:
			return nil, g.Err
		case !waiting || !g.SameCommits(r.last) || time.Now().After(r.heldUntil):
			return nil, errMemberWasBack
		case len(g.Members) != count:
			count, since = len(g.Members), time.Now()
		}
		lull := count == 0 || count >= r.members || time.Since(since) > rejoinLull
		if lull || time.Until(r.heldUntil) < holdFor/8 || !pace.Sleep(ctx, removalPolling) {
			return g.Members, nil
		}
	}
}

// Release takes Tidemark's own members out of the group. Should that fail, their session ends by itself.
func (r *Removal) Release(ctx context.Context) {
	ours := r.placeholder.withdraw()
	r.heldUntil = time.Time{}
	ctx = context.WithoutCancel(ctx)
	retry(ctx, func() bool { return retriable(r.remove(ctx, nil, ours)) })
}
