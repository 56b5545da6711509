package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"tidemark/kafka"
	"tidemark/offsets"
)

const unconfirmed = "its commits seem to have gone back, and an open transaction keeps that from being confirmed"

// confirm asks again, strictly and by name, for whatever has gone back, vanished or returned since the last view. A coordinator
// that has just taken over may leave out the latest commits, and lists leave out what we have lost the permission for.
func (m *Monitor) confirm(ctx context.Context, last *View, reading *offsets.Reading) error {
	if last.ClusterID != reading.ClusterID {
		return nil
	}
	query := kafka.Query{}
	for _, was := range last.Groups {
		if is := reading.Group(was.Name); is.Problem == "" && offsets.StepBetween(&was.Group, is, offsets.Anywhere).Backward {
			query.Groups = append(query.Groups, was.Name)
		}
	}
	for _, name := range query.Groups {
		query.Topics = append(query.Topics, last.Group(name).Topics...)
	}
	wentBack := query.Groups
	query.Groups = slices.Concat(wentBack, returned(last, reading))
	for name := range last.Topics {
		if reading.Topics[name] == nil {
			query.Topics = append(query.Topics, name)
		}
	}
	if len(query.Groups)+len(query.Topics) == 0 {
		return nil
	}
	again, err := m.reader.Read(ctx, query)
	if err != nil {
		return err
	}
	// A topic's deletion takes its commits along, and may have come between the two.
	for _, name := range query.Topics {
		if topic := again.Topics[name]; topic == nil {
			delete(reading.Topics, name)
		} else if was := reading.Topics[name]; was == nil || was.ID != topic.ID {
			reading.Topics[name] = topic
		}
	}
	maps.Copy(reading.Down, again.Down)
	reading.Groups = slices.DeleteFunc(reading.Groups, func(g offsets.Group) bool { return again.Down[offsets.Source(g.Name)] != "" })
	groups := make([]offsets.Group, 0, len(again.Groups)+len(reading.Groups))
	for _, g := range again.Groups {
		switch _, doubted := slices.BinarySearch(wentBack, g.Name); {
		case !doubted && (g.Pending || g.Problem != ""): // the first answer will do
			continue
		case !g.Pending:
		case last.Group(g.Name).Missed == unconfirmed: // twice is enough
			continue
		default:
			g.Problem = unconfirmed
		}
		groups = append(groups, g)
	}
	groups = append(groups, reading.Groups...)
	slices.SortStableFunc(groups, func(a, b offsets.Group) int { return cmp.Compare(a.Name, b.Name) })
	groups = slices.CompactFunc(groups, func(a, b offsets.Group) bool { return a.Name == b.Name })
	reading.Groups = slices.DeleteFunc(groups, func(g offsets.Group) bool { return g.Missing() })
	return nil
}

// returned names the Kafka groups that the last read missed, or may have, and that this one has.
func returned(last *View, reading *offsets.Reading) (names []string) {
	for i := range reading.Groups {
		is := &reading.Groups[i]
		was := last.Group(is.Name)
		missed := was == nil && (len(last.Gaps) > 0 || last.Problem != "") || was != nil && (was.Missed != "" || was.Problem != "")
		if missed && is.Problem == "" && offsets.Source(is.Name) == "" {
			names = append(names, is.Name)
		}
	}
	return names
}
