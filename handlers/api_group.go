package handlers

import (
	"cmp"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
)

func wireGroup(g *overview.Group, withPartitions bool) api.Group {
	group := api.Group{
		Name: g.Name, Source: g.Source, Type: string(g.Type), State: nonZero(g.State), Status: g.Status, Reason: g.Reason,
		Lag: g.Lag.Pointer(), LagSeconds: seconds(g.Age), Estimated: g.Estimated, Complete: g.Complete(), Lost: g.Lost,
		CatchUpSeconds: seconds(g.CatchUp()), RetentionSeconds: seconds(g.Headroom), ExpiresAt: nonZero(g.Expires.UTC()),
		Topics: append([]string{}, g.Topics...), ReadAt: g.ReadAt.UTC(), Problem: human.Error(cmp.Or(g.Missed, g.Err)),
		ExpiresExactly: g.ExpiresExactly, Abandoned: g.Abandoned, IdleSeconds: g.Idle().Truncate(time.Second).Seconds(),
		Team: g.Owner.Team, Runbook: g.Owner.Runbook, Ignored: g.Owner.Ignore,
		Application: string(g.Application()), Connector: g.SinkConnector(), Stateful: g.HasState(), TopicsHidden: g.TopicsHidden,
	}
	group.ReadRate, group.WriteRate = wireRates(g.Rates)
	if !g.MembersHidden && g.Err == nil {
		group.Members = each(g.MemberLags(), func(m health.MemberLag) api.Member {
			member := api.Member{
				ID: m.ID, ClientID: m.ClientID, Host: m.Host, InstanceID: m.InstanceID, Partitions: len(m.Owns),
				Lag: m.Lag.Pointer(), Complete: m.Unknown == 0 && g.Missed == nil, Stalled: m.Stalled,
				LagSeconds: seconds(m.Age), Estimated: m.Estimated, Tasks: wireTasks(m.Tasks),
			}
			member.ReadRate, member.WriteRate = wireRates(m.Rates)
			return member
		})
	}
	if withPartitions {
		group.Partitions = make([]api.Position, len(g.Positions))
		shared := g.SharedOwners()
		for i, p := range g.Positions {
			owner := p.OwnerOrZero()
			group.Partitions[i] = api.Position{
				Topic: p.Log.Topic, Partition: p.Log.ID, Committed: offsets.OffsetOf(p.Commit).Pointer(),
				LogStart: p.Log.Start().Pointer(), LogEnd: p.Log.End().Pointer(), Lag: p.Lag().Pointer(), Lost: p.Lost().Pointer(),
				LagSeconds: seconds(g.AgeAt(i)), Estimated: g.Partitions[i].Estimated(), Stalled: g.StalledAt(i),
				NegativeCommit: p.Negative, Problem: human.Error(p.Log.Err),
				Owner: owner.ClientID, OwnerHost: owner.Host, OwnerInstanceID: owner.InstanceID, OwnerMemberID: owner.ID,
				InternalTopic: string(g.InternalTopic(p.Log.Topic)),
			}
			for _, m := range shared[p.Log.Partition] {
				group.Partitions[i].Owners = append(group.Partitions[i].Owners, api.SharedOwner{ID: m.ID, ClientID: m.ClientID})
			}
		}
	}
	return group
}

func wireTasks(t *offsets.Tasks) *api.Tasks {
	if t == nil {
		return nil
	}
	return &api.Tasks{
		ProcessID: t.ProcessID, Active: offsets.TaskIDs(t.Active), Standby: offsets.TaskIDs(t.Standby), Warmup: offsets.TaskIDs(t.Warmup),
	}
}

func wireRates(rates offsets.Maybe[health.Rates]) (read, write *float64) {
	if !rates.Known {
		return nil, nil
	}
	return &rates.Value.Read, &rates.Value.Write
}

func seconds(age offsets.Maybe[time.Duration]) *float64 {
	return offsets.Maybe[float64]{Value: float64(age.Value.Milliseconds()) / 1000, Known: age.Known}.Pointer()
}
