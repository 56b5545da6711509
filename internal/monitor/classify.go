package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/change"
)

// databaseTimeout is how long the timed read waits to be told of our plans. It is enough to load the largest.
const databaseTimeout = 10 * time.Second

// classified is a timed read, with what the classifier made of it.
type classified struct {
	reading *offsets.Reading
	window  offsets.Window
	changes *change.Ledger
	events  []change.Event
	blind   error // why the classifier could not be told of our plans, whose writes it may then take for outside moves
}

// classify takes a timed read through the classifier. What that doubts is read again strictly, and classified anew.
func (m *Monitor) classify(ctx context.Context, last *View, ledger *change.Ledger, reading *offsets.Reading, began time.Time) (classified, error) {
	confirmed, result := map[string]bool{}, classified{reading: reading}
	read := &change.Read{
		Reading: reading, AllGroups: true, Interval: m.interval,
		MayBeOld: func(group string) bool { return !confirmed[group] },
		Expires:  last.expiryOf,
	}
	run := func() []change.Doubt {
		read.Window, read.MembersSeen = offsets.Window{From: began, To: now()}, m.members.recent()
		if result.blind == nil {
			asking, cancel := context.WithTimeout(ctx, databaseTimeout)
			defer cancel()
			read.Writes, result.blind = m.archive.Writes(asking, nil, cmp.Or(ledger.Since(reading), began))
		}
		next, found := ledger.Next(read)
		result.window, result.changes, result.events = read.Window, next, found.Events
		return found.Doubts
	}
	doubts, vanished := run(), last.topicsMissingFrom(reading)
	if len(doubts)+len(vanished) == 0 {
		return result, nil
	}
	if err := m.confirm(ctx, reading, doubts, vanished); err != nil {
		return result, err
	}
	for _, doubt := range doubts {
		confirmed[doubt.Group] = true
	}
	run()
	return result, nil
}

// confirm asks strictly, and by name, for some groups and topics, and puts the answers into a reading.
// Asked by name, Kafka tells what we have lost the permission for from what is gone.
func (m *Monitor) confirm(ctx context.Context, reading *offsets.Reading, doubts []change.Doubt, topics []string) error {
	query := kafka.Query{Topics: topics}
	for _, doubt := range doubts {
		query.Groups, query.Topics = append(query.Groups, doubt.Group), append(query.Topics, doubt.Topics...)
	}
	again, err := m.reader.Read(ctx, query)
	if err != nil {
		return err
	}
	// A topic's deletion takes its commits along, and may have come between the two reads.
	for _, name := range query.Topics {
		if topic := again.Topics[name]; topic == nil {
			delete(reading.Topics, name)
		} else if was := reading.Topics[name]; was == nil || was.ID != topic.ID {
			reading.Topics[name] = topic
		}
	}
	groups := make(map[string]offsets.Group, len(reading.Groups))
	for _, g := range reading.Groups {
		groups[g.Name] = g
	}
	for _, doubt := range doubts {
		switch g := again.Group(doubt.Group); {
		case g.Missing():
			delete(groups, g.Name)
		// An idle coordinator that has just loaded may not answer a strict read for minutes. A first answer that surprises nobody will do then.
		case g.Problem == "" || doubt.Surprising:
			groups[g.Name] = *g
		}
	}
	reading.Groups = slices.SortedFunc(maps.Values(groups), func(a, b offsets.Group) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// Classify classifies a strict read of some groups, which began at a time and has just ended. It leaves the view as it is.
func (m *Monitor) Classify(ctx context.Context, ledger *change.Ledger, reading *offsets.Reading, began time.Time) (*change.Ledger, error) {
	window := offsets.Window{From: began, To: now()}
	m.members.add(reading, window.To)
	read := &change.Read{Window: window, Reading: reading, Interval: m.interval, MembersSeen: m.members.recent()}
	groups := make([]string, 0, len(reading.Groups))
	for i := range reading.Groups {
		if name := reading.Groups[i].Name; offsets.CheckGroupName(name) == nil {
			groups = append(groups, name)
		}
	}
	var err error
	if read.Writes, err = m.archive.Writes(ctx, groups, cmp.Or(ledger.Since(reading), began)); err != nil {
		return nil, err
	}
	next, _ := ledger.Next(read)
	return next, nil
}
