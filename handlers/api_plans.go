package handlers

import (
	"cmp"
	"context"

	"github.com/danielgtaylor/huma/v2"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/parse"
	"tidemark/internal/plans"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/files"
	"tidemark/offsets/reset"
	"tidemark/store"
)

func wirePlan(p *reset.Plan) api.Plan {
	return api.Plan{
		ID: p.ID, Cluster: p.Cluster, Revision: p.Revision, State: p.State, Strategy: p.Strategy, Title: p.Title, Detail: p.Detail,
		Notes: append([]string{}, p.Notes...), Options: p.Options, Summary: p.Summary,
		Actor: p.Actor, Approver: p.Approver, Overridden: p.Override, Reason: p.Reason, UndoneBy: p.UndoneBy,
		Live: p.Live, Disruption: p.Disruption, FollowUp: p.FollowUp, StateResets: p.StateResets, SuggestedMap: p.SuggestedMap,
		CreatedAt: p.CreatedAt.UTC(), ExpiresAt: p.ExpiresAt.UTC(), EndedAt: nonZero(p.EndedAt.UTC()), Total: p.Summary.Rows,
	}
}

// wireMove makes a row for the API, whose numbers live in some space. Reusing that saves four allocations a row.
func wireMove(m *reset.Move, phase reset.Phase, space *[4]int64) api.Move {
	pointer := func(i int, n offsets.Maybe[int64]) *int64 {
		if !n.Known {
			return nil
		}
		space[i] = n.Value
		return &space[i]
	}
	return api.Move{
		GroupPartition: m.GroupPartition, From: pointer(0, offsets.OffsetOf(m.From)), To: pointer(1, offsets.OffsetOf(m.To)),
		After: pointer(2, m.After(phase)), Change: pointer(3, m.ChangeIn(phase)), Share: m.Share, Delivered: m.Delivered,
		Delete: m.Delete, Chosen: m.Chosen, Clamped: m.Clamped, Note: m.Note, Obstacle: m.Obstacle, Result: m.Result, Cause: m.Cause,
		Translation: m.Translation,
	}
}

// appendMoves returns what writes one row after another. The first of them get their first records, as far as those are given.
func appendMoves(phase reset.Phase, firstRecords []*api.FirstRecord) func(*reset.Move, []byte) []byte {
	var space [4]int64
	return func(m *reset.Move, b []byte) []byte {
		move := wireMove(m, phase, &space)
		if len(firstRecords) > 0 {
			move.FirstRecord, firstRecords = firstRecords[0], firstRecords[1:]
		}
		return move.AppendJSON(b)
	}
}

// PlanWindow says which rows of a plan come with the answer.
type PlanWindow struct {
	StreamedRows
	FirstRecords bool `query:"first_records" doc:"Add the first record that the group will read, to the first 100 rows."`
}

// planReply answers with a plan that an operation has just made or changed.
func planReply(ctx context.Context, svc *cluster.Services, w PlanWindow) func(*reset.Plan, error) (*streamed[api.Plan], error) {
	return func(changed *reset.Plan, err error) (*streamed[api.Plan], error) {
		if err != nil {
			return nil, err
		}
		plan, moves, total, err := svc.Plans().StreamMoves(ctx, changed.ID, w.slice())
		if err != nil {
			return nil, err
		}
		var firstRecords []*api.FirstRecord
		if w.FirstRecords {
			if firstRecords, err = firstRecordsOf(ctx, svc, moves); err != nil {
				return nil, err
			}
		}
		answer := wirePlan(plan)
		answer.Moves, answer.Total = []api.Move{}, total
		return streamList(answer, "moves", moves, appendMoves(plan.State.Phase(), firstRecords)), nil
	}
}

// firstRecordsOf reads the record that each of the first rows leads to. That is nil where there is none.
func firstRecordsOf(ctx context.Context, svc *cluster.Services, moves offsets.Stream[reset.Move]) ([]*api.FirstRecord, error) {
	first, err := moves.First(rowsSize)
	if err != nil {
		return nil, err
	}
	wired := make([]*api.FirstRecord, len(first))
	for i, r := range svc.Records().FirstRecords(ctx, first) {
		if r.Exists {
			wired[i] = &api.FirstRecord{Offset: r.Offset, Stamp: api.StampOf(r.Time), Preview: r.Value.Text}
		}
	}
	return wired, nil
}

func (s *server) apiPlans(ctx context.Context, svc *cluster.Services, in *struct {
	Newest
	Group string `query:"group"`
}) (*reply[api.List[api.Plan]], error) {
	plans, err := svc.Plans().List(ctx, store.PlanFilter{Group: named(in.Group), Cursor: in.cursor()})
	return listOf(plans, in.Newest, planID, wirePlan), err
}

func (s *server) apiPlan(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	PlanWindow
}) (*streamed[api.Plan], error) {
	return planReply(ctx, svc, in.PlanWindow)(&reset.Plan{ID: in.ID}, nil)
}

func requestOf(in api.PlanRequest) (*reset.Request, error) {
	r := &reset.Request{
		Groups: in.Groups, AllGroups: in.AllGroups, Topics: in.Topics, Committed: in.AllTopics,
		As: in.As, Options: in.Options, Reason: in.Reason,
	}
	if err := r.MapTopics(in.MapTopics); err != nil {
		return nil, err
	}
	definition := reset.DefinitionOf(in.Strategy)
	argument, err := in.Argument(definition)
	if err == nil {
		r.Strategy, err = definition.Parse(argument)
	}
	if definition.Param != "" {
		err = usererr.InField(string(definition.Param), err)
	}
	return r, err
}

func (s *server) apiPreview(ctx context.Context, svc *cluster.Services, in *struct {
	PlanWindow
	Body api.PlanRequest
}) (*streamed[api.Plan], error) {
	request, err := requestOf(in.Body)
	if err != nil {
		return nil, err
	}
	return planReply(ctx, svc, in.PlanWindow)(svc.Plans().Preview(ctx, request))
}

func (s *server) apiPreviewFile(ctx context.Context, svc *cluster.Services, in *struct {
	PlanWindow
	Groups         []string `query:"group,explode" doc:"Only these groups. A file of three columns needs exactly one."`
	Topics         []string `query:"topic,explode" doc:"Only these topics, each like orders or orders:0,1."`
	Reason         string   `query:"reason"`
	CreateGroup    bool     `query:"create_group"`
	CreateShare    bool     `query:"create_share_group"`
	AllowClamp     bool     `query:"allow_clamp"`
	SkipUnmovable  bool     `query:"skip_unmovable"`
	WhenStopped    bool     `query:"when_stopped"`
	Live           bool     `query:"live"`
	AssumeStopped  bool     `query:"assume_stopped"`
	SameOffsets    bool     `query:"same_offsets"`
	ByTime         bool     `query:"by_time"`
	UseCheckpoints bool     `query:"use_checkpoints"`
	MapTopics      []string `query:"map_topic,explode" doc:"Names of topics here, each like orders=east.orders or *=east.*"`
	FileBody
}) (_ *streamed[api.Plan], err error) {
	request := &reset.Request{Groups: in.Groups, Reason: in.Reason, Options: reset.Options{
		CreateGroup: in.CreateGroup, AllowClamp: in.AllowClamp, SkipUnmovable: in.SkipUnmovable, CreateShareGroup: in.CreateShare,
		WhenStopped: in.WhenStopped, Live: in.Live, AssumeStopped: in.AssumeStopped, SameOffsets: in.SameOffsets, ByTime: in.ByTime,
		UseCheckpoints: in.UseCheckpoints,
	}}
	if err := request.MapTopics(in.MapTopics); err != nil {
		return nil, usererr.InField("map_topic", err)
	}
	if request.Topics, err = reset.ParseTopicChoices(in.Topics); err != nil {
		return nil, usererr.InField("topic", err)
	}
	return planReply(ctx, svc, in.PlanWindow)(svc.Plans().PreviewFile(ctx, in.content, request))
}

func (s *server) apiRevise(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	PlanWindow
	Body api.PlanChange
}) (*streamed[api.Plan], error) {
	revision := plans.Revision{
		Plan: in.ID, Seen: in.Body.Revision, Edits: in.Body.Edits, Options: in.Body.Options, MapTopics: in.Body.MapTopics,
	}
	return planReply(ctx, svc, in.PlanWindow)(svc.Plans().Revise(ctx, revision))
}

func (s *server) apiSubmit(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	PlanWindow
	Body *api.Submission
}) (_ *streamed[api.Plan], err error) {
	body := cmp.Or(in.Body, &api.Submission{})
	submission := plans.Submission{Plan: in.ID, Seen: body.Revision, Reason: named(body.Reason), Live: body.Live}
	if body.WhenStopped {
		submission.Wait = plans.DefaultWait
		if body.Expires != "" {
			if submission.Wait, err = parse.Duration(body.Expires); err != nil {
				return nil, usererr.InField("expires", err)
			}
		}
	}
	return planReply(ctx, svc, in.PlanWindow)(svc.Plans().Submit(ctx, submission))
}

func (s *server) apiApprove(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	PlanWindow
	Body *api.Approval
}) (*streamed[api.Plan], error) {
	body := cmp.Or(in.Body, &api.Approval{})
	return planReply(ctx, svc, in.PlanWindow)(svc.Plans().Approve(ctx, plans.Approval{
		Plan: in.ID, Override: body.Override, Reason: body.Reason,
	}))
}

func (s *server) apiCancel(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	PlanWindow
	Body *api.Cancellation
}) (*streamed[api.Plan], error) {
	return planReply(ctx, svc, in.PlanWindow)(svc.Plans().Cancel(ctx, in.ID, cmp.Or(in.Body, &api.Cancellation{}).Reason))
}

func (s *server) apiExportPlan(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	Format    files.Format `query:"format" default:"csv" enum:"csv,spark,connect"`
	WithGroup bool         `query:"with_group" doc:"Write four columns even for one group."`
}) (*huma.StreamResponse, error) {
	return fileResponse(svc.Plans().Export(ctx, in.ID, in.Format, in.WithGroup))
}
