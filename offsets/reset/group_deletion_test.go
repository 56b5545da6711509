package reset_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "tidemark/offsets"
	"tidemark/offsets/access"
	. "tidemark/offsets/reset"
)

func (l stubLoader) FreshActivity(context.Context, Query) (FreshState, error) { return l.now, nil }

// graveyard has a group of each sort, named for it.
func graveyard() FreshState {
	now := cluster(logs(2), 5, 6)
	stopped := now.Groups[0]
	group := func(name string, change func(*Group)) Group {
		g := stopped
		g.Name = name
		change(&g)
		return g
	}
	same := func(*Group) {}
	now.Groups = []Group{
		group("advancing", same),
		group("bare", func(g *Group) { g.Positions = nil }),
		group("committing", same),
		group("idle", same),
		group("members", func(g *Group) { g.State, g.Members = Stable, []Member{{ClientID: "c", Host: "h"}} }),
		group("recent", same),
		group("transaction", func(g *Group) { g.PendingTxnCommit = true }),
		group("two-topics", func(g *Group) {
			g.Positions = append(slices.Clone(g.Positions), Position{Log: now.Log(Partition{Topic: "payroll"}), Commit: Some(At(1))})
		}),
		group("unreadable", func(g *Group) { g.Err, g.Positions = ErrNoTopic, nil }),
		group("workers", func(g *Group) { g.Protocol, g.Positions = "connect", nil }),
	}
	now.Committing = map[string]time.Duration{"committing": time.Minute}
	now.Activity = map[string]Activity{
		"advancing": {MayBeCommitting: true}, "idle": {Idle: time.Hour}, "recent": {Idle: time.Hour - time.Second},
	}
	return now
}

func deletion(strategy DeleteGroups, names ...string) *Request {
	return &Request{Strategy: strategy, Groups: names}
}

func groupsOf(moves []Move) string {
	var parts []string
	for rows := range ByGroup(moves) {
		part := rows[0].Group
		if rows[0].Obstacle != "" {
			part += ":" + string(rows[0].Obstacle)
		}
		if !rows[0].Chosen {
			part = "(" + part + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func TestWhichGroupsADeletionTakes(t *testing.T) {
	all, everything := DeleteGroups{Match: access.Patterns{"*"}}, access.Everything()
	onOrders := access.Grants{{Role: access.Operator, Topics: access.Patterns{topic}}}
	forced := deletion(DeleteGroups{}, "advancing", "committing", "members", "transaction")
	forced.Options = Options{AssumeStopped: true, Live: true, WhenStopped: true}
	skipping := deletion(DeleteGroups{}, "idle", "members")
	skipping.Options = Options{SkipUnmovable: true, WhenStopped: true}
	unticked := deletion(DeleteGroups{}, "idle", "recent")
	unticked.Edits = []Edit{{Group: "idle", Topic: topic, ID: 1}}
	for _, c := range []struct {
		request *Request
		grants  access.Grants
		want    string // the groups, or the start of the error
	}{
		{deletion(all), everything, "bare idle recent two-topics"},
		{deletion(DeleteGroups{Match: access.Patterns{"!*e"}}), everything, "recent two-topics"},
		{deletion(DeleteGroups{Match: access.Patterns{"ba*"}}, "idle"), everything, "bare idle"},
		{deletion(DeleteGroups{Idle: time.Hour}), everything, "idle"},
		{deletion(DeleteGroups{Idle: time.Hour}, "idle", "recent"), everything, "idle (recent)"},
		{forced, everything, "advancing:committing committing:committing members:running transaction:running"},
		{skipping, everything, "idle (members:running)"},
		{unticked, everything, "(idle) recent"},
		{deletion(all), onOrders, "idle recent"},
		{deletion(all), access.Grants{{Role: access.Operator, Topics: access.Patterns{"!payroll"}}}, "idle recent"},
		{deletion(all), access.Grants{{Role: access.Operator, Groups: access.Patterns{"b*"}}}, "bare"},
		{deletion(DeleteGroups{}, "two-topics"), onOrders, "Deleting two-topics needs the operator role on all of it"},
		{deletion(DeleteGroups{}, "bare"), onOrders, "Deleting bare needs the operator role on all of it"},
		{deletion(DeleteGroups{}), everything, "Say which groups"},
		{deletion(DeleteGroups{Match: access.Patterns{"!x"}}, "idle"), everything, "Patterns add to the named groups"},
		{deletion(DeleteGroups{}, "idle@source:app"), everything, "The offsets of idle live in source app"},
		{deletion(DeleteGroups{}, "typo"), everything, "There is no group named typo"},
		{deletion(DeleteGroups{Idle: 2 * time.Hour}), everything, "No group is left to delete. Left out: 1 group of Kafka Connect's"},
	} {
		draft, err := Preview(t.Context(), c.request, stubLoader{now: graveyard()}, access.Actor{Grants: c.grants}.On("default"))
		if err == nil {
			same(t, fmt.Sprint(c.request.Strategy, c.request.Groups), groupsOf(draft.Moves), c.want)
		} else if !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %q, want %q", err, c.want)
		}
	}
}

func TestAGroupIsDeletedOnlyWithExactlyThePreviewedCommits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		commits := rapid.SliceOfN(rapid.Int64Range(-1, 1), 2, 2)
		previewed, later := commits.Draw(t, "previewed"), commits.Draw(t, "later")
		moves, now := previewOf(t, deletion(DeleteGroups{}, "g"), cluster(logs(2), previewed...)), cluster(logs(2), later...)
		newMetadata := len(now.Groups[0].Positions) > 0 && rapid.Bool().Draw(t, "metadata")
		if newMetadata {
			now.Groups[0].Positions[0].Commit.Value.Metadata = "new"
		}
		plan := &Plan{ClusterID: "c", Strategy: DeleteGroups{}.Name(), Approver: rapid.SampledFrom([]string{"", "b"}).Draw(t, "approver")}
		if stale := Recheck(plan, moves, now, nil); (stale == "") != (slices.Equal(previewed, later) && !newMetadata) {
			t.Fatalf("stale: %q", stale)
		}
	})
}

func TestADeletionIsHeldUpByAGroupThatHasRunSinceThePreview(t *testing.T) {
	plan := &Plan{ClusterID: "c", Strategy: DeleteGroups{}.Name(), PreviewedAt: time.Unix(100, 0)}
	moves, now := previewOf(t, deletion(DeleteGroups{}, "g"), cluster(logs(1), 5)), cluster(logs(1), 5)
	now.Groups[0].State, now.Groups[0].Members = Stable, []Member{{Topics: []string{"another"}}}
	same(t, "while it runs", Recheck(plan, moves, now, nil)+groupsOf(moves), "g:running")
	now = cluster(logs(1), 5)
	now.Activity = map[string]Activity{"g": {LastActive: time.Unix(101, 0)}}
	same(t, "once it has stopped", Recheck(plan, moves, now, nil), "Group g has been in use since the preview.")
}

func TestOnlyAMissingGroupIsVerifiedAsDeleted(t *testing.T) {
	missing, emptied, unchanged := NewGroup("g", Dead), NewGroup("g", Empty), cluster(logs(1), 5).Groups[0]
	for _, c := range []struct {
		answer Result
		found  *Group
		want   Result
	}{
		{Acknowledged, &missing, Verified}, {NoAnswer, &missing, Verified}, {Acknowledged, &emptied, MovedOn},
		{Acknowledged, &unchanged, Acknowledged}, {NoAnswer, &emptied, NoAnswer}, {Refused, &emptied, Refused},
	} {
		m := previewOf(t, deletion(DeleteGroups{}, "g"), cluster(logs(1), 5))[0]
		m.Result = c.answer
		m.ReadBackDeletion(c.found)
		same(t, string(c.answer)+" and then "+c.found.State, string(m.Result), string(c.want))
	}
}
