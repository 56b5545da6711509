package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/overview"
)

// databaseTimeout is how long the timed read waits to be told of our plans. It is enough to load the largest.
const databaseTimeout = 10 * time.Second

// classified is a timed read, with what the classifier made of it.
type classified struct {
	overview.Read
	events   []change.Event
	plansErr error // why the classifier could not be told of our plans, whose writes it may then take for outside moves
}

// classify takes a timed read through the classifier. What that finds suspect is read again with require_stable, and classified anew.
func (m *Monitor) classify(
	ctx context.Context, last *overview.View, previous *change.State, state *offsets.ClusterState, began time.Time,
) (classified, error) {
	confirmed, result := map[string]bool{}, classified{State: state}
	read := &change.Read{
		ClusterState: state, AllGroups: true, Interval: m.interval,
		MayBeStale: func(group string) bool { return !confirmed[group] },
		Expires:    last.ExpiryOf,
	}
	run := func() []change.Suspect {
		read.Window, read.MembersSeen = offsets.Window{From: began, To: now()}, m.members.recent()
		if result.plansErr == nil {
			asking, cancel := context.WithTimeout(ctx, databaseTimeout)
			defer cancel()
			read.Writes, result.plansErr = m.archive.Writes(asking, nil, cmp.Or(previous.Since(state), began))
		}
		next, found := previous.Next(read)
		result.Window, result.Changes, result.events = read.Window, next, found.Events
		return found.Suspects
	}
	suspects, vanished := run(), last.TopicsMissingFrom(state)
	if len(suspects)+len(vanished) == 0 {
		return result, nil
	}
	if err := m.confirm(ctx, state, suspects, vanished); err != nil {
		return result, err
	}
	for _, suspect := range suspects {
		confirmed[suspect.Group] = true
	}
	run()
	return result, nil
}

// confirm asks with require_stable, and by name, for some groups and topics, and puts the answers into a cluster state.
// Asked by name, Kafka tells what we have lost the permission for from what is gone.
func (m *Monitor) confirm(ctx context.Context, state *offsets.ClusterState, suspects []change.Suspect, topics []string) error {
	query := offsets.Query{Topics: topics}
	for _, suspect := range suspects {
		query.Groups, query.Topics = append(query.Groups, suspect.Group), append(query.Topics, suspect.Topics...)
	}
	again, err := m.reader.Read(ctx, query)
	if err != nil {
		return err
	}
	// A topic's deletion takes its commits along, and may have come between the two reads.
	for _, name := range query.Topics {
		if topic := again.Topics[name]; topic == nil {
			delete(state.Topics, name)
		} else if was := state.Topics[name]; was == nil || was.ID != topic.ID {
			state.Topics[name] = topic
		}
	}
	groups := make(map[string]offsets.Group, len(state.Groups))
	for _, g := range state.Groups {
		groups[g.Name] = g
	}
	for _, suspect := range suspects {
		switch g := again.Group(suspect.Group); {
		case g.Missing():
			delete(groups, g.Name)
		// An idle coordinator that has just loaded may not answer a read with require_stable for minutes.
		// A first answer that surprises nobody will do then.
		case g.Err == nil || suspect.MakesEvent:
			groups[g.Name] = *g
		}
	}
	state.Groups = slices.SortedFunc(maps.Values(groups), func(a, b offsets.Group) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// Classify classifies a read with require_stable of some groups, which began at a time and has just ended. It leaves the view as it is.
func (m *Monitor) Classify(
	ctx context.Context, previous *change.State, state *offsets.ClusterState, began time.Time,
) (*change.State, error) {
	window := offsets.Window{From: began, To: now()}
	m.members.add(state, window.To)
	read := &change.Read{Window: window, ClusterState: state, Interval: m.interval, MembersSeen: m.members.recent()}
	groups := make([]string, 0, len(state.Groups))
	for i := range state.Groups {
		if name := state.Groups[i].Name; offsets.CheckGroupName(name) == nil {
			groups = append(groups, name)
		}
	}
	var err error
	if read.Writes, err = m.archive.Writes(ctx, groups, cmp.Or(previous.Since(state), began)); err != nil {
		return nil, err
	}
	next, _ := previous.Next(read)
	return next, nil
}

// replay builds the view that follows another from a past state, which is believed as it is.
func replay(last *overview.View, state *offsets.ClusterState, at time.Time, writes []change.Write) (*overview.View, classified) {
	window := offsets.Window{From: at, To: at}
	changes, found := last.Changes.Next(&change.Read{
		Window: window, ClusterState: state, AllGroups: true, Interval: last.Interval, Writes: writes,
	})
	read := overview.Read{Window: window, State: state, Changes: changes}
	return last.Next(read), classified{Read: read, events: found.Events}
}
