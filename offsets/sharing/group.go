package sharing

import (
	"time"

	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
)

// Group is all that a link shows of a group. Frozen links store it, so its JSON must stay readable.
type Group struct {
	Name       string                       `json:"name"`
	Status     health.Status                `json:"status"`
	Reason     string                       `json:"reason"`
	Lag        offsets.Maybe[int64]         `json:"lag"`
	Complete   bool                         `json:"complete"`
	Age        offsets.Maybe[time.Duration] `json:"age"`
	Estimated  bool                         `json:"estimated"`
	Spark      []offsets.Maybe[int64]       `json:"spark"`
	Topics     []string                     `json:"topics"`
	Partitions []Partition                  `json:"partitions"`
}

// Partition is all that a link shows of a group's position.
type Partition struct {
	offsets.Partition
	Committed offsets.Maybe[int64]         `json:"committed"`
	End       offsets.Maybe[int64]         `json:"end"`
	Lag       offsets.Maybe[int64]         `json:"lag"`
	Age       offsets.Maybe[time.Duration] `json:"age"`
	Estimated bool                         `json:"estimated"`
}

// GroupOf returns what a link shows of a group.
func GroupOf(g *overview.Group, withPartitions bool) Group {
	shared := Group{
		Name: g.Name, Status: g.Status, Reason: g.ReasonWithoutMembers(), Lag: g.Lag, Complete: g.Complete(), Age: g.Age,
		Estimated: g.Estimated, Spark: g.Spark.Lags(), Topics: g.Topics,
	}
	if !g.Complete() && g.Status == health.Unknown { // the cause may name a broker
		shared.Reason = "Some of its figures are missing or old."
	}
	for i := 0; i < len(g.Positions) && withPartitions; i++ {
		p := g.Positions[i]
		shared.Partitions = append(shared.Partitions, Partition{
			p.Log.Partition, offsets.OffsetOf(p.Commit), p.Log.End(), p.Lag(), g.AgeAt(i), g.Partitions[i].Estimated(),
		})
	}
	return shared
}
