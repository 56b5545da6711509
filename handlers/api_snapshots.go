package handlers

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/snapshots"
	"tidemark/offsets/files"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

func wireSnapshot(s *snapshot.Snapshot) api.Snapshot {
	return api.Snapshot{
		ID: s.ID, Name: s.Name, Note: s.Note, ClusterID: s.ClusterID, Scheduled: s.Scheduled, Parent: s.Parent, Actor: s.Actor,
		CreatedAt: s.CreatedAt.UTC(), Groups: s.Groups, Total: s.Rows,
	}
}

func snapshotReply(snap *snapshot.Snapshot, err error) (*reply[api.Snapshot], error) {
	if err != nil {
		return nil, err
	}
	return &reply[api.Snapshot]{wireSnapshot(snap)}, nil
}

func (s *server) apiSnapshots(ctx context.Context, svc *cluster.Services, in *struct {
	Newest
	Group     string `query:"group" doc:"Only snapshots that hold this group."`
	Scheduled bool   `query:"scheduled" doc:"The scheduled snapshots, in place of the named ones."`
}) (*reply[api.List[api.Snapshot]], error) {
	snapshots, err := svc.Snapshots().List(ctx, store.SnapshotFilter{Group: in.Group, Scheduled: in.Scheduled, Cursor: in.cursor()})
	return listOf(snapshots, in.Newest, snapshotID, wireSnapshot), err
}

func (s *server) apiTakeSnapshot(
	ctx context.Context, svc *cluster.Services, in *struct{ Body api.SnapshotRequest },
) (*reply[api.Snapshot], error) {
	at, err := utcTime("at", in.Body.At)
	if err != nil {
		return nil, err
	}
	return snapshotReply(svc.Snapshots().Take(ctx, snapshots.Request{
		Name: in.Body.Name, Groups: in.Body.Groups, AllGroups: len(in.Body.Groups) == 0, Incomplete: in.Body.Incomplete, At: at,
	}))
}

func (s *server) apiImportSnapshot(ctx context.Context, svc *cluster.Services, in *struct {
	Name     string `query:"name"`
	FileName string `query:"file_name" doc:"Names the snapshot if nothing else does."`
	Group    string `query:"group" doc:"Only this group. A file of three columns needs it."`
	FileBody
}) (*reply[api.Snapshot], error) {
	upload := snapshots.Upload{Content: in.content, FileName: in.FileName, Group: in.Group, OnlyGroup: true}
	return snapshotReply(svc.Snapshots().Import(ctx, upload, in.Name))
}

func (s *server) apiSnapshot(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	StreamedRows
}) (*streamed[api.Snapshot], error) {
	snap, saved, total, err := svc.Snapshots().StreamOffsets(ctx, in.ID, in.slice())
	if err != nil {
		return nil, err
	}
	answer := wireSnapshot(snap)
	answer.Offsets, answer.Total = []snapshot.Saved{}, total
	return streamList(answer, "offsets", saved, (*snapshot.Saved).AppendJSON), nil
}

func (s *server) apiDeleteSnapshot(ctx context.Context, svc *cluster.Services, in *ByID) (*struct{}, error) {
	return &struct{}{}, svc.Snapshots().Delete(ctx, in.ID)
}

func (s *server) apiEditSnapshot(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	Body api.SnapshotEdit
}) (*reply[api.Snapshot], error) {
	return snapshotReply(svc.Snapshots().Edit(ctx, in.ID, in.Body.Name, in.Body.Edits))
}

func (s *server) apiCompare(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	Window
	With int64 `query:"with" doc:"Another snapshot. Without it, what the snapshot's groups hold now."`
}) (*reply[api.Comparison], error) {
	comparison, err := svc.Snapshots().Compare(ctx, in.ID, in.With)
	if err != nil {
		return nil, err
	}
	all := comparison.Differences
	items := each(all[min(in.Skip, len(all)):min(in.Skip+in.Limit, len(all))], func(d snapshot.Difference) api.Difference {
		return api.Difference{GroupPartition: d.GroupPartition, Snapshot: d.Left.Pointer(), Other: d.Right.Pointer(), OtherLog: d.OtherLog}
	})
	return &reply[api.Comparison]{api.Comparison{Items: items, Total: len(all), Same: comparison.Same}}, nil
}

func (s *server) apiExportSnapshot(ctx context.Context, svc *cluster.Services, in *struct {
	ByID
	Format files.Format `query:"format" default:"json" enum:"json,csv,spark,connect"`
	Group  string       `query:"group" doc:"Only this group. A file for Spark or Connect holds just one."`
}) (*huma.StreamResponse, error) {
	return fileResponse(svc.Snapshots().Export(ctx, in.ID, in.Format, in.Group))
}
