package reset

import (
	"fmt"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/access"
)

// uncommittedFor is how much of its work a removed consumer cannot commit, on default settings: that of up to 5 s since its
// last automatic commit, and that of up to 3 s until its next heartbeat.
const uncommittedFor = 8 * time.Second

// Disruption is what the consumers go through if a plan is applied live.
type Disruption struct {
	Members          int      `json:"members"`
	OtherPartitions  int      `json:"other_partitions" doc:"That the members read, and the plan does not move."`
	ReadAgain        *int64   `json:"read_again" doc:"About how many offsets, on those. Null until the group's rate is measured."`
	Uncommitted      int      `json:"uncommitted" doc:"Those of them that have records, and no commit."`
	ConsumerProtocol bool     `json:"consumer_protocol,omitempty" doc:"Some of the members use the protocol of KIP-848."`
	Refusals         []string `json:"refusals,omitempty" doc:"Why the plan cannot be applied live."`
}

// ReadRate returns how many offsets a second a group has lately read, on some of its partitions.
type ReadRate func(group string, partitions []offsets.Partition) offsets.Maybe[float64]

// Disrupts works out what removing the members of a preview's running groups would mean. It is nil if no group runs.
func Disrupts(moves []Move, now FreshState, rights access.Rights, rateOf ReadRate) *Disruption {
	running := runningGroups(moves)
	if len(running) == 0 {
		return nil
	}
	if len(running) > maxLiveGroups {
		return &Disruption{Refusals: []string{tooManyGroups}}
	}
	d, rate := &Disruption{}, offsets.Some(0.0)
	for _, rows := range running {
		g := now.Group(rows[0].Group)
		if refusal := liveRefusal(g, rights); refusal != "" {
			d.Refusals = append(d.Refusals, g.Name+": "+refusal)
			continue
		}
		d.Members += len(g.Members)
		d.ConsumerProtocol = d.ConsumerProtocol || g.Type == offsets.Consumer
		if others := d.addOtherPartitions(g, rows); len(others) > 0 {
			own := rateOf(g.Name, others)
			rate.Value, rate.Known = rate.Value+own.Value, rate.Known && own.Known
		}
	}
	if rate.Known {
		d.ReadAgain = new(int64(rate.Value*uncommittedFor.Seconds() + 0.5))
	}
	return d
}

func (d *Disruption) addOtherPartitions(g *offsets.Group, rows []Move) (others []offsets.Partition) {
	for _, p := range g.Positions {
		m := FindMove(rows, offsets.GroupPartition{Group: g.Name, Partition: p.Log.Partition})
		if m != nil && m.Chosen || p.Owner == nil && g.State == offsets.Stable {
			continue
		}
		others = append(others, p.Log.Partition)
		if !p.Commit.Known && !p.NeverWritten() {
			d.Uncommitted++
		}
	}
	d.OtherPartitions += len(others)
	return others
}

// Possible reports whether there are members to remove, and nothing speaks against it.
func (d *Disruption) Possible() bool { return d != nil && len(d.Refusals) == 0 }

// Refusal says why the plan cannot be applied live.
func (d *Disruption) Refusal() string {
	return "It cannot be applied without stopping: " + human.List(d.Refusals, len(d.Refusals)) + "."
}

// Effects words what the consumers go through, for a plan with a summary.
func (d *Disruption) Effects(s *Summary) []string {
	effects := []string{fmt.Sprintf(
		"Tidemark removes %s and commits at once. The consumers join again by themselves, usually in about 10 seconds.",
		human.Count(d.Members, "member"),
	)}
	if d.OtherPartitions > 0 {
		amount := "some 8 seconds' worth. The group's rate is not measured yet."
		if d.ReadAgain != nil {
			amount = "about " + human.Count(*d.ReadAgain, "offset") + ", at the group's recent rate."
		}
		effects = append(effects, "On the "+human.Count(d.OtherPartitions, "partition")+
			" that the plan does not move, what was read since the last commit is read again: "+amount)
	}
	if d.Uncommitted > 0 {
		effects = append(effects, "There is no commit on "+human.Number(d.Uncommitted)+" of those, so auto.offset.reset decides "+
			"where the group goes on. With latest, it skips what it has not read.")
	}
	lateWork := "A consumer reads on from its old position until it notices, for a few seconds"
	if s.Skipped > 0 {
		lateWork += ", so a skipped record may still be processed"
	}
	effects = append(effects, lateWork+".",
		"Its commits fail meanwhile. An application that does not catch a failed commit ends, and needs its restart.")
	if d.ConsumerProtocol {
		effects = append(effects, "Under KIP-848, a busy Java consumer that has no rebalance listener may also end, though rarely.")
	}
	return effects
}
