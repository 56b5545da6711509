package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"tidemark/internal/human"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/commitlog"
)

// judgeRights names each ACL that Tidemark would use and lacks, with what that costs.
func judgeRights(rights *kafka.Rights, err error, policy access.Policy) (findings []Finding) {
	if errors.Is(err, kafka.ErrRightsUntold) {
		return []Finding{{Skipped, "ACLs", err.Error()}}
	} else if err != nil {
		return []Finding{{Failed, "ACLs", err.Error()}}
	}
	groups, topics := rights.Groups, maps.Clone(rights.Topics)
	maps.DeleteFunc(topics, func(name string, _ kafka.Operations) bool { return offsets.IsInternal(name) })
	lacks := func(verdict Verdict, acl, cost string) {
		findings = append(findings, Finding{verdict, "ACL", acl + ": " + cost})
	}

	described := maps.Clone(groups)
	maps.DeleteFunc(described, func(_ string, allowed kafka.Operations) bool { return allowed == 0 })
	for _, kind := range []struct {
		noun    string
		visible int
		all     bool
	}{{"group", len(described), rights.AnyGroup}, {"topic", len(topics), rights.AnyTopic}} {
		if !kind.all && kind.visible == 0 {
			lacks(Failed, "Describe on any "+kind.noun, "Tidemark would show no lag at all")
		} else if !kind.all {
			lacks(Missing, "Describe on all "+kind.noun+"s", "Tidemark shows "+human.Count(kind.visible, kind.noun)+", and no other")
		}
	}

	for _, need := range []struct {
		wanted    bool
		name      string
		operation kafka.Operations
		noun      string
		resources map[string]kafka.Operations
		cost      string
	}{
		{true, "Describe", kafka.OpDescribe, "group", groups, "their offsets and lag are unknown"},
		{!policy.ReadOnly, "Read", kafka.OpRead, "group", described, "their offsets cannot be moved"},
		{
			!policy.ReadOnly, "Delete", kafka.OpDelete, "group", described,
			"no deletion of them or their offsets, nor undo of a first commit",
		},
		{true, "Read", kafka.OpRead, "topic", topics, "no records, no exact lag in time, and no offsets on them can be moved"},
		{true, "DescribeConfigs", kafka.OpDescribeConfigs, "topic", topics, "no warnings that rest on their retention settings"},
		{policy.Sandbox, "Write", kafka.OpWrite, "topic", topics, "the sandbox cannot produce to them"},
		{policy.Sandbox, "Delete", kafka.OpDelete, "topic", topics, "the sandbox cannot delete them"},
	} {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(need.resources)), func(name string) bool {
			return need.resources[name]&need.operation != 0
		})
		if need.wanted && len(names) > 0 {
			share := human.Number(len(names)) + " of " + human.Count(len(need.resources), need.noun)
			lacks(Missing, fmt.Sprintf("%s on %s (%s)", need.name, share, human.List(names, len(names))), need.cost)
		}
	}

	const unseen = "a move made elsewhere is seen only if it lasts until a timed read"
	if allowed, listed := rights.Topics[commitlog.Topic]; !listed && rights.AnyTopic {
		findings = append(findings, Finding{Missing, "topic", commitlog.Topic + " is hidden, or no group has committed yet: " + unseen})
	} else if allowed&kafka.OpRead == 0 {
		lacks(Missing, "Read on "+commitlog.Topic, unseen)
	}
	if rights.Cluster&kafka.OpDescribe == 0 {
		lacks(Missing, "Describe on the cluster", "no sizes on disk")
	}
	if rights.Cluster&kafka.OpDescribeConfigs == 0 {
		lacks(Missing, "DescribeConfigs on the cluster", "no warning before a stopped group's offsets expire")
	}
	if len(findings) == 0 {
		seen := human.Count(len(groups), "group") + " and " + human.Count(len(topics), "topic")
		return []Finding{{OK, "ACLs", "none is missing, for the " + seen + " that there are"}}
	}
	return findings
}
