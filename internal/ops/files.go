package ops

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/files"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

// Download is a file that is ready to be written: anything that could refuse it has been checked.
type Download struct {
	Name  string // made of our own words and numbers, so it needs no escaping
	Write func(io.Writer) error
}

// Upload is an offset file from a user.
type Upload struct {
	Content   io.Reader
	FileName  string
	Group     string // that its rows belong to, if they name none
	OnlyGroup bool   // the rows of other groups are left out
}

func (d *Desk) readFile(content io.Reader, group string) (*files.File, error) {
	file, err := files.Read(content, group)
	if err == nil && file.Doubt != nil && d.View().Topics[file.Offsets[0].Topic] == nil {
		return nil, file.Doubt
	}
	return file, err
}

// ImportSnapshot saves an offset file as a snapshot. With an empty name, the file gives one.
func (d *Desk) ImportSnapshot(ctx context.Context, upload Upload, name string) (*snapshot.Snapshot, error) {
	if err := d.Need(access.Operator); err != nil {
		return nil, err
	}
	file, err := d.readFile(upload.Content, upload.Group)
	if err != nil {
		return nil, err
	}
	if upload.OnlyGroup && upload.Group != "" {
		all := len(file.Offsets)
		if file.Set, err = (reset.Scope{Groups: []string{upload.Group}}).Narrow(file.Set, ""); err != nil {
			return nil, err
		}
		if rest := all - len(file.Offsets); rest > 0 {
			file.Note = strings.TrimSpace(fmt.Sprintf("Left out: %s of other groups. %s", human.Count(rest, "offset"), file.Note))
		}
	}
	snapshot := &snapshot.Snapshot{Name: cmp.Or(strings.TrimSpace(name), fmt.Sprintf("%.200s", cmp.Or(file.Name, upload.FileName, "Imported"))), Note: fmt.Sprintf("%.2000s", file.Note)}
	return snapshot, d.saveSnapshot(ctx, "imported", snapshot, file.Set, nil)
}

// PreviewFile previews a move to the offsets in a file, narrowed by the request's scope.
func (d *Desk) PreviewFile(ctx context.Context, content io.Reader, request *reset.Request) (*reset.Plan, error) {
	if err := d.Need(access.Operator); err != nil {
		return nil, err
	}
	group := ""
	if len(request.Groups) == 1 {
		group = request.Groups[0]
	}
	file, err := d.readFile(content, group)
	if err != nil {
		return nil, err
	}
	request.Strategy, request.Given = reset.ToOffsets, file.Set
	return d.Preview(ctx, request)
}

// ExportSnapshot returns a snapshot as "json", or as "csv" for Kafka's tool, where each row names its group.
func (d *Desk) ExportSnapshot(ctx context.Context, id int64, format string) (Download, error) {
	snapshot, set, err := d.SnapshotSet(ctx, id)
	if format == "csv" {
		return Download{fmt.Sprintf("snapshot-%d.csv", id), func(w io.Writer) error { return files.WriteKafkaCSV(w, set.InKafka().Offsets, true) }}, err
	}
	return Download{fmt.Sprintf("snapshot-%d.json", id), func(w io.Writer) error { return files.WriteJSON(w, snapshot, set) }}, err
}

// ExportPlan returns a plan's targets as CSV: for Kafka's tool, or for the owners of sources.
func (d *Desk) ExportPlan(ctx context.Context, id int64, withGroup bool) (Download, error) {
	_, moves, _, err := d.PlanMoves(ctx, id, store.RowFilter{})
	if err != nil {
		return Download{}, err
	}
	targets, err := files.Targets(moves)
	return Download{fmt.Sprintf("plan-%d.csv", id), func(w io.Writer) error {
		if slices.ContainsFunc(targets, func(s snapshot.Saved) bool { return !s.GroupID().InKafka() }) {
			return files.WriteSourceCSV(w, targets)
		}
		return files.WriteKafkaCSV(w, targets, withGroup)
	}}, err
}

// ExportLag returns a table of the positions of one group, read afresh, or else of those that the filter lets through.
func (d *Desk) ExportLag(ctx context.Context, group offsets.Maybe[string], filter overview.Filter) (Download, error) {
	var groups []*overview.Group
	if group.Known {
		g, err := d.Group(ctx, group.Value)
		if err != nil {
			return Download{}, err
		}
		groups = append(groups, g)
	} else {
		view, err := d.ReadView()
		if err != nil {
			return Download{}, err
		}
		filter.Skip, filter.Limit = 0, len(view.Groups)
		groups, _ = view.List(filter)
	}
	return Download{"lag.csv", func(w io.Writer) error {
		sheet := files.NewLagSheet(w)
		for _, g := range groups {
			sheet.Add(&g.Group, g.Missed)
		}
		return sheet.Close()
	}}, nil
}

// ExportAudit returns every audit entry that the filter lets through, as a table.
func (d *Desk) ExportAudit(ctx context.Context, filter store.AuditFilter) (Download, error) {
	filter.Cursor = store.Cursor{Limit: 500}
	entries, err := d.Audit(ctx, filter)
	return Download{"audit.csv", func(w io.Writer) error {
		sheet := files.NewAuditSheet(w)
		for len(entries) > 0 {
			for _, entry := range entries {
				moves, _, err := d.EntryMoves(ctx, entry, store.RowFilter{Group: filter.Group, Search: filter.Search})
				if err != nil {
					return err
				}
				sheet.Add(entry, slices.DeleteFunc(moves, func(m reset.Move) bool { // a slice's search also matches topics
					return !strings.Contains(strings.ToLower(m.Group), strings.ToLower(filter.Search))
				}))
				filter.Before = entry.ID
			}
			if entries, err = d.Audit(ctx, filter); err != nil {
				return err
			}
		}
		return sheet.Close()
	}}, err
}
