package reset

import (
	"cmp"
	"context"
	"slices"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
)

// CopyGroup moves groups to another group's commits.
type CopyGroup struct {
	Source string `json:"source"`
}

var copyGroup = define(Definition{
	Param: GroupParam,
	Flag:  Flag{Name: "from-group", Placeholder: "GROUP", Help: "Another group's offsets.", TopicsOptional: true},
	Choice: Choice{
		Label: "Copy a group", Field: "source", FieldLabel: "Group to copy from", Placeholder: "group to copy from", Copies: true,
	},
}, func(a Argument) (CopyGroup, error) {
	return CopyGroup{a.Text}, nil
})

// Name implements Strategy.
func (CopyGroup) Name() string { return "copy" }

func (s CopyGroup) targets(ctx context.Context, d *Draft) ([]target, error) {
	if err := s.check(d); err != nil {
		return nil, err
	}
	if _, err := d.readScope(ctx, s.Source); err != nil {
		return nil, err
	}
	d.Title, d.Notes = "Copy the offsets of "+s.Source, CopyNotes(d.loader.Running([]string{s.Source}))

	source := d.State.Group(s.Source)
	if source.Type == offsets.Share {
		for _, name := range d.request.Groups {
			d.State.expectShareGroup(name)
		}
	}
	committed := slices.DeleteFunc(committedPartitions(source), func(p offsets.Partition) bool { return !source.CommitOn(p).Known })
	partitionsOf := func(g *offsets.Group) []offsets.Partition {
		if g.Name == s.Source { // it is among "all groups"
			return nil
		}
		return committed
	}
	targets, err := d.groupTargets(partitionsOf, func(p offsets.Position) target {
		return target{to: offsets.At(source.CommitOn(p.Log.Partition).Value.Offset)}
	})
	if slices.ContainsFunc(targets, func(t target) bool { return !d.caller.Rights.On(access.Viewer, s.Source, t.Topic) }) {
		return nil, access.Denied(access.Viewer, "each of these topics, for group "+s.Source)
	}
	return targets, err
}

func (s CopyGroup) check(d *Draft) error {
	switch {
	case s.Source == "":
		return invalid("source", "Name the group to copy from.")
	case slices.Contains(d.request.Groups, s.Source):
		return invalid("source", "A group cannot be copied onto itself.")
	}
	return cmp.Or(usererr.InField("groups", offsets.CheckGroupName(s.Source)), d.caller.NeedOnGroups(access.Viewer, s.Source))
}

// CopyNotes warns of groups that are copied while they go on reading.
func CopyNotes(running []string) []string {
	return noteOn(running, "What is copied is still running: %s. What it reads from now on, the copy reads again.")
}
