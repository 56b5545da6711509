package cli

import (
	"context"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets/reset"
)

type snapshotsCommand struct {
	Take    snapshotsTakeCommand    `cmd:"" help:"Save the offsets of some groups, or of all."`
	List    snapshotsListCommand    `cmd:"" help:"List snapshots, newest first."`
	Show    snapshotsShowCommand    `cmd:"" help:"Show a snapshot's offsets."`
	Export  snapshotsExportCommand  `cmd:"" help:"Print a snapshot as a file."`
	Import  snapshotsImportCommand  `cmd:"" help:"Save an offset file as a snapshot."`
	Restore snapshotsRestoreCommand `cmd:"" help:"Move groups to a snapshot's offsets. Previews unless given --execute."`
	Delete  snapshotsDeleteCommand  `cmd:"" help:"Delete a snapshot."`
}

func (*snapshotsCommand) Help() string {
	return examples(`tidemark snapshots take --group billing --name "before the deploy"`, "tidemark snapshots export 7 > billing.json",
		"tidemark snapshots import offsets.csv", "tidemark snapshots restore 7 --topic orders --execute")
}

func snapshotPath(id int64) string { return "/snapshots/" + human.ID(id) }

const snapshotHeader = "ID CREATED BY GROUPS OFFSETS NAME"

func snapshotRow(s api.Snapshot) []string {
	return []string{decimal(s.ID), utc(s.CreatedAt), s.Actor, decimal(s.Groups), decimal(s.Total), s.Name}
}

func (s *session) saveSnapshot(ctx context.Context, call api.Call) error {
	snapshot, err := fetch[api.Snapshot](ctx, s, "Saving", call)
	if err != nil {
		return err
	}
	if snapshot.Note != "" {
		s.say("%s", snapshot.Note)
	}
	return show(s, snapshot, []api.Snapshot{*snapshot}, snapshotHeader, snapshotRow)
}

type snapshotsTakeCommand struct {
	Connection
	Group      []string `sep:"none" placeholder:"GROUP" help:"A group. May be repeated. Without it, all groups."`
	Name       string   `help:"A name for the snapshot."`
	Incomplete bool     `help:"Save what can be read, even if some groups cannot."`
	At         *string  `placeholder:"TIME" help:"Save the offsets as they stood then, or a while ago like 2h."`
}

func (c *snapshotsTakeCommand) Run(ctx context.Context, console Console) error {
	at, err := given("--at", c.At)
	if err != nil {
		return err
	}
	return c.open(console).saveSnapshot(ctx, api.Post("/snapshots", nil, api.SnapshotRequest{
		Name: c.Name, Groups: c.Group, Incomplete: c.Incomplete, At: at,
	}))
}

type snapshotsImportCommand struct {
	Connection
	File  string `arg:"" predictor:"file" help:"A JSON snapshot, CSV or saved --describe output; - for standard input."`
	Group string `help:"Only this group. A file of three columns needs it."`
	Name  string `help:"A name for the snapshot."`
}

func (c *snapshotsImportCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	file, err := s.input(c.File)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	q := query("name", c.Name, "group", c.Group, "file_name", strings.TrimPrefix(filepath.Base(c.File), "-"))
	return s.saveSnapshot(ctx, api.Call{Method: http.MethodPost, Path: "/snapshots/import", Query: q, Body: file})
}

type snapshotsListCommand struct {
	Connection
	Recent
	Scheduled bool `help:"List the scheduled snapshots, in place of the named ones."`
}

func (c *snapshotsListCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	snapshots, err := listRecent[api.Snapshot](ctx, s, "/snapshots", c.Recent, query("scheduled", strconv.FormatBool(c.Scheduled)))
	if err != nil {
		return err
	}
	return show(s, snapshots, snapshots, snapshotHeader, snapshotRow)
}

type snapshotsShowCommand struct {
	Connection
	ID int64 `arg:""`
}

func (c *snapshotsShowCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	snap, err := fetch[api.Snapshot](ctx, s, "Loading", api.Get(snapshotPath(c.ID), query("limit", "1")))
	if err != nil {
		return err
	}
	s.say("%s, saved by %s at %s. %s", snap.Name, snap.Actor, utc(snap.CreatedAt), snap.Note)
	if s.json {
		return s.download(ctx, snapshotPath(c.ID), allRows())
	}
	rows := newTable("GROUP TOPIC PARTITION OFFSET")
	defer rows.close()
	add := func(o *api.Offset) error { return rows.add(o.Group, o.Topic, decimal(o.ID), decimal(o.Offset)) }
	all := api.Get(snapshotPath(c.ID), allRows())
	if _, err := fetchList[api.Snapshot](ctx, s, all, "offsets", decoded(api.ReadOffset, add)); err != nil {
		return err
	}
	return rows.print(s.Out)
}

type snapshotsExportCommand struct {
	Connection
	ID     int64  `arg:""`
	Format string `default:"json" enum:"json,csv,spark,connect" help:"json, with metadata and ids; csv for Kafka's tool; spark; connect."`
	Group  string `placeholder:"GROUP" help:"Only this group. A file for Spark or Connect holds just one."`
}

func (c *snapshotsExportCommand) Run(ctx context.Context, console Console) error {
	return c.open(console).download(ctx, snapshotPath(c.ID)+"/export", query("format", c.Format, "group", c.Group))
}

type snapshotsRestoreCommand struct {
	ID int64 `arg:""`
	Planning
	Mapping
	As string `group:"Scope" placeholder:"GROUP" help:"Restore the one chosen group under this name."`
}

func (c *snapshotsRestoreCommand) Run(ctx context.Context, console Console) error {
	return c.plan(ctx, c.open(console), api.PlanRequest{Strategy: reset.Restore{}.Name(), Snapshot: c.ID, As: c.As, MapTopics: c.MapTopic})
}

type snapshotsDeleteCommand struct {
	Connection
	ID int64 `arg:""`
}

func (c *snapshotsDeleteCommand) Run(ctx context.Context, console Console) error {
	return c.open(console).send(ctx, api.Call{Method: http.MethodDelete, Path: snapshotPath(c.ID)})
}
