package cli

import (
	"strings"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// Mapping holds the flag of the commands whose offsets may have been saved under other names of topics.
type Mapping struct {
	MapTopic []string `group:"Scope" sep:"none" placeholder:"FROM=TO" help:"Give saved offsets to a topic of another name. One * on both sides covers many: '*=east.*'. May be repeated."`
}

// mapSuggestion ends in flags that can be pasted.
func mapSuggestion(plan *api.Plan) string {
	var flags []string
	for _, mapping := range plan.SuggestedMap {
		flags = append(flags, "--map-topic "+human.ShellWord(mapping))
	}
	if o := plan.Options; !o.ByTime && !o.UseCheckpoints && !o.SameOffsets {
		flags = append(flags, "--by-time")
	}
	return "MirrorMaker seems to have other names for these topics on cluster " + plan.Cluster + ". To use those, give: " +
		strings.Join(flags, " ")
}

// offerMirrorFlags tells of the flags that MirrorMaker's topics make possible. A refusal has the suggested mapping itself.
func (s *session) offerMirrorFlags(plan *api.Plan) {
	if len(plan.SuggestedMap) > 0 && plan.Summary.CanExport() {
		s.say("%s", mapSuggestion(plan))
	}
	if n := plan.Summary.Checkpoints; n > 0 && plan.State == reset.Previewed && !plan.Options.UseCheckpoints {
		s.say("MirrorMaker has a checkpoint for %s. With --use-checkpoints, those are the targets.", human.Count(n, "partition"))
	}
}

// describeRereads returns what says, given a plan's rows in order, how much each group reads again of what it has read on another log.
func (s *session) describeRereads(plan *api.Plan) func(*api.Move) error {
	unmoved := plan.State.Final() && !plan.State.Undoable()
	var described offsets.Maybe[string]
	return func(m *api.Move) error {
		if !unmoved && m.Chosen && m.Translation != nil && described != offsets.Some(m.Group) {
			s.say("%s %s.", m.Group, m.Translation.OfGroup.Words())
			described = offsets.Some(m.Group)
		}
		return nil
	}
}

func hasCheckpoint(m *api.Move) bool { return m.Translation != nil && m.Translation.Checkpoint != nil }

// translationCells returns where a row would go by time and by MirrorMaker's checkpoint. It notes why that is not used, if it is not.
func translationCells(m *api.Move) (byTime, checkpoint string) {
	if m.Translation != nil {
		byTime = optional(m.Translation.ByTime)
	}
	if hasCheckpoint(m) {
		c := m.Translation.Checkpoint
		checkpoint = decimal(c.Offset)
		if c.Unsafe != "" {
			m.Note = strings.TrimPrefix(m.Note+"; the checkpoint is not used: "+c.Unsafe, "; ")
		}
	}
	return byTime, checkpoint
}
