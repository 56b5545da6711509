package reset

import (
	"context"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
)

// DeleteGroups deletes whole groups from Kafka: those that the scope names, and those that match.
// With neither names nor patterns, Idle chooses among all groups.
type DeleteGroups struct {
	Match access.Patterns `json:"match,omitempty"`
	Idle  time.Duration   `json:"idle,omitempty"` // if above 0, only groups that have been seen idle for this long
}

var deleteGroups = define(Definition{}, func(a Argument) (s DeleteGroups, err error) {
	s.Match = a.Match
	if a.Idle == "" {
		return s, nil
	}
	s.Idle, err = parse.Duration(a.Idle)
	if err == nil && s.Idle == 0 {
		err = usererr.Invalid.Errorf("Give an idle time above zero.")
	}
	return s, usererr.InField("idle", err)
})

// Name implements Strategy.
func (DeleteGroups) Name() string { return "delete-groups" }

func (s DeleteGroups) validate(r *Request) error {
	onlyExcludes := !slices.ContainsFunc(s.Match, func(pattern string) bool { return !strings.HasPrefix(pattern, "!") })
	switch {
	case len(r.Topics) > 0:
		return invalid("topics", "A group is deleted with all its topics. To keep some, delete its offsets on the others.")
	case slices.ContainsFunc(r.Edits, func(e Edit) bool { return e.Offset != nil }):
		return invalid("edits", "A plan that deletes groups takes no offsets.")
	case len(r.Groups) == 0 && len(s.Match) == 0 && s.Idle == 0:
		return invalid("groups", "Say which groups to delete: by name, by a pattern, or by how long they have been idle.")
	case len(r.Groups) > 0 && len(s.Match) > 0 && onlyExcludes:
		return invalid("match", "Patterns add to the named groups, and these would add every group but those they exclude. "+
			"Leave out the names or the patterns.")
	}
	for _, name := range r.Groups {
		if id := offsets.ParseGroupID(name); !id.InKafka() {
			return invalid("groups", "The offsets of "+id.Name+" live in source "+id.Source+", which Tidemark does not write to.")
		}
	}
	return usererr.InField("match", s.Match.Check())
}

func (s DeleteGroups) title() string {
	title := "Delete groups"
	if len(s.Match) > 0 {
		title += " matching " + s.Match.String()
	}
	if s.Idle > 0 {
		title += ", idle for " + human.Duration(s.Idle)
	}
	return title
}

func (s DeleteGroups) targets(ctx context.Context, d *Draft) (targets []target, err error) {
	r := d.request
	if err := s.validate(r); err != nil {
		return nil, err
	}
	d.Title, r.Options = s.title(), Options{SkipUnmovable: r.Options.SkipUnmovable} // no option lets it take a running group
	searches := len(s.Match) > 0 || len(r.Groups) == 0
	if d.State, err = d.loader.FreshActivity(ctx, offsets.Query{AllGroups: searches, Groups: r.Groups}); err != nil {
		return nil, err
	}
	named, passed := map[string]bool{}, passedOver{}
	for _, name := range r.Groups {
		if err := d.checkDeletable(d.State.Group(name)); err != nil {
			return nil, usererr.InField("groups", err)
		}
		named[name] = true
	}
	for i := range d.State.Groups {
		g := &d.State.Groups[i]
		if !named[g.Name] && (!searches || !s.Match.Match(g.Name) || !d.caller.Operates(g)) {
			continue
		}
		if why := s.whyPassedOver(d, g); why != "" && !named[g.Name] {
			passed[why]++
			continue
		}
		targets = append(targets, s.targetsOf(g, d.State.Activity[g.Name])...)
	}
	d.Notes = passed.notes(d.State.Gaps)
	if len(targets) == 0 {
		return nil, invalid("groups", strings.Join(append([]string{"No group is left to delete."}, d.Notes...), " "))
	}
	return targets, nil
}

// checkDeletable refuses a named group that no plan of this caller can delete.
func (d *Draft) checkDeletable(g *offsets.Group) error {
	if err := g.CheckReadable(); err != nil {
		return err
	}
	if !operatesWhole(d.caller.Rights, g) {
		return usererr.Forbidden.Errorf("Deleting %s needs the operator role on all of it, and yours is limited to some topics.", g.Name)
	}
	return nil
}

// operatesWhole reports whether the rights cover every commit of a group. A group without commits is no topic's.
func operatesWhole(rights access.Rights, g *offsets.Group) bool {
	foreign := func(p offsets.Position) bool { return !rights.On(access.Operator, g.Name, p.Log.Topic) }
	return rights.OnWholeGroup(access.Operator, g.Name) || g.HasCommits() && !slices.ContainsFunc(g.Positions, foreign)
}

// whyPassedOver says why a group that merely matches stays out of the plan. It is empty if it does not.
func (s DeleteGroups) whyPassedOver(d *Draft, g *offsets.Group) string {
	obstacle, _ := deletionObstacle(g, d.State)
	switch {
	case g.Err != nil:
		return "that cannot be read"
	case offsets.CheckGroupName(g.Name) != nil:
		return "with a name that Tidemark cannot store"
	case g.IsConnectWorkers():
		return "of Kafka Connect's workers"
	case !operatesWhole(d.caller.Rights, g):
		return "with offsets on which you lack the operator role"
	case obstacle.EndsWithConsumers():
		return "still running"
	case obstacle != "":
		return "with commits that Kafka hides from Tidemark"
	case d.State.Activity[g.Name].Idle < s.Idle:
		return "that Tidemark has not seen idle for " + human.Duration(s.Idle)
	}
	return ""
}

// targetsOf returns a target for each of a group's commits, or one with no partition if it has none.
func (s DeleteGroups) targetsOf(g *offsets.Group, activity Activity) (targets []target) {
	t := target{Group: g.Name, delete: true, withGroup: true}
	if activity.Idle > 0 {
		t.note = "seen idle for " + human.Duration(activity.Idle)
	}
	if activity.Idle < s.Idle {
		t.unchosen = "seen idle for only " + human.Duration(activity.Idle)
	}
	if g.IsConnectWorkers() {
		t.note = "that of Kafka Connect's workers, which make it again when they start"
	}
	if !g.HasCommits() {
		return []target{t}
	}
	for _, p := range g.Positions {
		if p.Commit.Known {
			t.Partition = p.Log.Partition
			targets = append(targets, t)
		}
	}
	return targets
}

// passedOver counts groups by why they are left out. It keeps no names, since a plan is shown to whoever operates its rows.
type passedOver map[string]int

func (p passedOver) notes(gaps []error) (notes []string) {
	for why, count := range p {
		notes = append(notes, "Left out: "+human.Count(count, "group")+" "+why+".")
	}
	slices.Sort(notes)
	return append(notes, noteOn(human.Errors(gaps), "Kafka listed only some of its groups: %s.")...)
}
