package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets/files"
	"tidemark/offsets/reset"
)

// Applying holds the flags of every command that can apply a plan.
type Applying struct {
	Connection
	WhenStopped bool   `xor:"running" group:"Applying" help:"If a group is running, queue the plan until it stops."`
	Live        bool   `xor:"running" group:"Applying" help:"If a group is running, remove its members, which rejoin at the new offsets."`
	NoWait      bool   `group:"Applying" help:"Return once the plan is queued, or awaits approval."`
	Expires     string `group:"Applying" placeholder:"D" help:"How long a queued plan waits (default: 1h)."`
	Reason      string `group:"Applying" placeholder:"TEXT" help:"Why, for the audit log."`
}

// Planning holds the flags of every command that makes a plan.
type Planning struct {
	Group   []string `sep:"none" group:"Scope" placeholder:"GROUP" help:"A group. May be repeated."`
	Topic   []string `sep:"none" group:"Scope" placeholder:"TOPIC[:0,1]" help:"A topic, or some of its partitions. May be repeated."`
	DryRun  bool     `xor:"mode" group:"Applying" help:"Only preview, which is the default."`
	Execute bool     `xor:"mode" group:"Applying" help:"Apply the plan, and wait for its result."`
	Export  bool     `group:"Applying" help:"Print the targets as a file."`
	Format  string   `group:"Applying" default:"csv" enum:"csv,spark,connect" help:"Of that file: csv for --from-file, spark or connect."`
	Applying

	CreateGroup   bool `group:"Permissions" help:"Create a group that does not exist."`
	AllowClamp    bool `group:"Permissions" help:"Take an offset past the log end, or a time in the future, to mean the end."`
	SkipUnmovable bool `group:"Permissions" help:"Leave out groups and partitions that cannot be moved."`
	AssumeStopped bool `group:"Permissions" help:"A group that was committing without members has stopped."`
	SameOffsets   bool `group:"Permissions" help:"Saved offsets hold although the cluster or the topic is another."`
	ByTime        bool `group:"Permissions" help:"Where they do not, go to the record time at which the group would have resumed."`

	CreateShareGroup bool `group:"Permissions" help:"Create a group that does not exist, as a share group."`
	UseCheckpoints   bool `group:"Permissions" help:"Like --by-time, but take MirrorMaker's checkpoint wherever that is safe."`
}

// plan previews a request within the flags' scope, and applies it if they say so.
func (p *Planning) plan(ctx context.Context, s *session, request api.PlanRequest) (err error) {
	if request.Topics, err = reset.ParseTopicChoices(p.Topic); err != nil {
		return err
	}
	request.Reason = p.Reason
	if request.Groups == nil {
		request.Groups = p.Group
	}
	request.Options = reset.Options{
		CreateGroup: p.CreateGroup, AllowClamp: p.AllowClamp, SkipUnmovable: p.SkipUnmovable, WhenStopped: p.WhenStopped, Live: p.Live,
		AssumeStopped: p.AssumeStopped, SameOffsets: p.SameOffsets, ByTime: p.ByTime, IncludeMoved: request.Options.IncludeMoved,
		CreateShareGroup: p.CreateShareGroup, UseCheckpoints: p.UseCheckpoints,
	}
	return p.carryOut(ctx, s, api.Post("/plans", p.previewRows(), request))
}

// previewRows asks for the preview's rows only if they are going to be printed.
func (p *Planning) previewRows() url.Values {
	if p.Execute || p.Export {
		return query("limit", "1")
	}
	return firstRows()
}

func (p *Planning) carryOut(ctx context.Context, s *session, preview api.Call) error {
	switch {
	case slices.Contains(p.Group, ""):
		return errors.New("--group is empty")
	case slices.Contains(p.Topic, ""):
		return errors.New("--topic is empty")
	case p.Export && p.JSON:
		return errors.New("give --export or --json, not both")
	case !p.Export && slices.Contains([]files.Format{files.Spark, files.Connect}, files.Format(p.Format)):
		return errors.New("--format is for --export")
	}
	plan, err := fetch[api.Plan](ctx, s, "Previewing", preview)
	if err != nil {
		return err
	}
	if p.Execute && plan.Summary.Chosen > 0 {
		if p.Live {
			s.describeDisruption(plan)
		}
		if plan, err = p.submit(ctx, s, plan.ID, plan.Revision); err != nil {
			return err
		}
	}
	if !p.Export {
		err = s.showPlan(ctx, plan)
	} else if plan.Summary.CanExport() {
		s.describePlan(plan)
		err = s.download(ctx, planPath(plan.ID)+"/export", query("format", p.Format, "with_group", strconv.FormatBool(len(p.Group) != 1)))
	}
	if err != nil {
		return err
	}
	if p.Execute {
		return p.outcome(s, plan)
	}
	switch {
	case !plan.Summary.CanExport(), reset.DeletesGroups(plan.Strategy) && len(plan.Summary.Blockers) > 0:
		return refusal(plan)
	case !plan.Summary.CanWait():
		s.say("%s With --export, this prints the targets for its owner to apply.", plan.Summary.Obstacles())
	case p.Live && plan.Disruption != nil && !plan.Disruption.Possible():
		return errors.New(plan.Disruption.Refusal())
	case p.Live:
		s.describeDisruption(plan)
		s.say("This is a preview. To apply it without stopping: %s", s.command(plan.Cluster, "plans apply %d --live", plan.ID))
	case len(plan.Summary.Blockers) > 0:
		s.say("%s", plan.Summary.Obstacles())
		if plan.Disruption.Possible() {
			s.say("With --live, this previews a move that does not stop the consumers.")
		}
		s.say(
			"This is a preview. To apply it once the consumers stop: %s", s.command(plan.Cluster, "plans apply %d --when-stopped", plan.ID),
		)
	default:
		s.say("This is a preview, and nothing has changed. To apply it: %s", s.command(plan.Cluster, "plans apply %d", plan.ID))
	}
	return nil
}

// describeDisruption says what a live move would have the consumers go through.
func (s *session) describeDisruption(plan *api.Plan) {
	if plan.Disruption.Possible() {
		for _, effect := range plan.Disruption.Effects(&plan.Summary) {
			s.say("%s", effect)
		}
	}
}

// submit applies or queues a plan and, unless told not to, waits for it to end.
func (a *Applying) submit(ctx context.Context, s *session, id int64, revision int) (*api.Plan, error) {
	submission := api.Submission{Revision: revision, Reason: a.Reason, WhenStopped: a.WhenStopped, Live: a.Live, Expires: a.Expires}
	return a.goAhead(ctx, s, id, api.Post(planPath(id)+"/apply", firstRows(), submission))
}

func (a *Applying) goAhead(ctx context.Context, s *session, id int64, call api.Call) (*api.Plan, error) {
	plan, err := fetch[api.Plan](ctx, s, "Applying", call)
	if err == nil && plan.State == reset.Queued && !a.NoWait {
		s.say("Plan %d is queued until the consumers stop, at most until %s.", id, utc(plan.ExpiresAt))
	} else if err == nil && plan.State == reset.Awaiting {
		s.say("Plan %d awaits approval. Another operator gives that with: %s", id, s.command(plan.Cluster, "plans approve %d", id))
	}
	if err == nil && (plan.State == reset.Applying || waits(plan) && !a.NoWait) {
		plan, err = s.await(ctx, id)
	}
	if refused, answered := errors.AsType[*api.Error](err); err != nil && (!answered || refused.Status >= 500) {
		return nil, fmt.Errorf("%w; the plan may still be applied, so check it with: %s", err, s.command("", "plans show %d", id))
	}
	return plan, err
}

func waits(plan *api.Plan) bool {
	return plan.State == reset.Queued || plan.State == reset.Awaiting
}

// outageRiddenOut is how long a command that waits goes on asking a server that does not answer.
const outageRiddenOut = 2 * time.Minute

// await polls a plan until it ends. It rides out a restart of the server, which the plan survives.
func (s *session) await(ctx context.Context, id int64) (*api.Plan, error) {
	defer s.progress("Waiting")()
	offered := false
	for answered := time.Now(); ; {
		plan, err := api.Fetch[api.Plan](ctx, &s.client, api.Get(planPath(id), query("limit", "1")))
		switch {
		case err == nil && !waits(plan) && plan.State != reset.Applying:
			return plan, nil
		case err == nil:
			answered = time.Now()
			if !offered && plan.State == reset.Queued && plan.Summary.MembersLookDead() {
				offered = true
				remove := s.command(plan.Cluster, "plans apply %d --live", id)
				s.say("Its members have stopped committing, and look dead. To remove them: %s", remove)
			}
		case ctx.Err() != nil || time.Since(answered) > outageRiddenOut:
			return nil, err
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// outcome says how to undo a submitted plan. It is an error unless all that was asked has been done.
func (a *Applying) outcome(s *session, plan *api.Plan) error {
	if plan.State.Undoable() && plan.Summary.NoOffsets < plan.Summary.Chosen {
		flags := "--execute"
		if plan.Live { // and so the group has gone on by then
			flags += " --live --include-moved"
		}
		defer s.say("To undo it: %s", s.command(plan.Cluster, "plans undo %d %s", plan.ID, flags))
	}
	if plan.FollowUp != "" {
		defer s.say("To follow the group: %s", s.command(plan.Cluster, "plans watch %d", plan.ID))
	}
	if plan.State == reset.Partial && !reset.DeletesGroups(plan.Strategy) {
		defer s.say("To preview the rest: %s", s.command(plan.Cluster, "plans finish %d", plan.ID))
	}
	switch {
	case plan.Summary.MovedSince > 0 && (plan.State == reset.Applied || plan.Summary.Chosen == 0):
		return fmt.Errorf(
			"this left alone %s that had moved since; --include-moved takes in every partition",
			human.Count(plan.Summary.MovedSince, "partition"),
		)
	case plan.Summary.Chosen == 0 && reset.DeletesGroups(plan.Strategy):
		return errors.New("no group is left to delete")
	case plan.Summary.Chosen == 0:
		return errors.New("no partition is left to move")
	case plan.State == reset.Applied:
		s.say("Plan %d is applied. %s", plan.ID, plan.Detail)
	case waits(plan) && a.NoWait:
		s.say("Plan %d is %s. To cancel it: %s", plan.ID, plan.State, s.command(plan.Cluster, "plans cancel %d", plan.ID))
	case plan.State == reset.Previewed && len(plan.Summary.Blockers) > 0:
		return refusal(plan)
	default:
		return fmt.Errorf("plan %d is not applied (%s): %s", plan.ID, plan.State, plan.Detail)
	}
	return nil
}

func refusal(plan *api.Plan) error {
	if reset.DeletesGroups(plan.Strategy) {
		return deletionRefusal(plan)
	}
	if len(plan.SuggestedMap) > 0 && !plan.Summary.CanExport() { // leaving the topics out would be the wrong advice
		return errors.New(plan.Summary.Refusal() + " " + mapSuggestion(plan))
	}
	waysOut := map[reset.Obstacle]string{
		reset.Running:    "Stop the consumers, or add --execute --when-stopped.",
		reset.Committing: "Stop what commits and add --when-stopped, or add --assume-stopped.",
		reset.NoGroup:    "Add --create-group to create it, or --create-share-group.",
		reset.PastEnd:    "Add --allow-clamp to go to the end instead.",
		reset.OtherLog:   "Add --by-time to go by record time, or --same-offsets if the numbers still hold.",
		reset.External:   "Use --export in place of --execute, or add --skip-unmovable to leave those out.",
		reset.Unmovable:  "Add --skip-unmovable to leave those out.",
	}
	if plan.Disruption.Possible() {
		waysOut[reset.Running] += " Or add --live, to move the group without stopping it."
	}
	sentences := []string{plan.Summary.Refusal()}
	for _, blocker := range plan.Summary.Blockers {
		sentences = append(sentences, waysOut[blocker.Obstacle])
	}
	return errors.New(strings.Join(sentences, " "))
}
