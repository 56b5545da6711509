package snapshots

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/files"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

// Upload is an offset file from a user.
type Upload struct {
	Content   io.Reader
	FileName  string
	Group     string // that its rows belong to, if they name none
	OnlyGroup bool   // the rows of other groups are left out
}

// ReadFile reads an offset file for an operator. Rows that name no group belong to the one that is given.
func (s Service) ReadFile(ctx context.Context, content io.Reader, group string) (*files.File, error) {
	if err := s.caller.Need(access.Operator); err != nil {
		return nil, err
	}
	file, err := files.Read(content, group)
	if err != nil {
		return nil, err
	}
	if file.Ambiguity != nil && s.groups().View().Topics[file.Offsets[0].Topic] == nil {
		return nil, file.Ambiguity
	}
	return file, s.resolveLogEnds(ctx, file)
}

// resolveLogEnds looks up the offsets of the rows that say "latest" or "earliest".
func (s Service) resolveLogEnds(ctx context.Context, file *files.File) error {
	rows := file.AtLogEnds()
	if len(rows) == 0 {
		return nil
	}
	if err := access.NeedOperatorOn(s.caller.Rights, rows); err != nil {
		return err
	}
	_, topics := offsets.Names(rows)
	state, err := s.cluster.Kafka.Read(ctx, offsets.Query{Topics: topics})
	if err != nil {
		return err
	}
	return file.ResolveLogEnds(state)
}

// Import saves an offset file as a snapshot. With an empty name, the file gives one.
func (s Service) Import(ctx context.Context, upload Upload, name string) (*snapshot.Snapshot, error) {
	file, err := s.ReadFile(ctx, upload.Content, upload.Group)
	if err != nil {
		return nil, err
	}
	if upload.OnlyGroup && upload.Group != "" {
		all := len(file.Offsets)
		if file.Set, err = (reset.Scope{Groups: []string{upload.Group}}).Narrow(file.Set); err != nil {
			return nil, err
		}
		if rest := all - len(file.Offsets); rest > 0 {
			file.Note = strings.TrimSpace(fmt.Sprintf("Left out: %s of other groups. %s", human.Count(rest, "offset"), file.Note))
		}
	}
	ownName := fmt.Sprintf("%.200s", cmp.Or(file.Name, upload.FileName, "Imported"))
	snap := &snapshot.Snapshot{Name: cmp.Or(strings.TrimSpace(name), ownName), Note: fmt.Sprintf("%.2000s", file.Note)}
	return snap, s.save(ctx, "imported", snap, file.Set, nil)
}

// Export returns a snapshot as a file: all of it, or one group's offsets if that is named.
func (s Service) Export(ctx context.Context, id int64, format files.Format, group string) (files.Download, error) {
	filter := store.RowFilter{Group: group, Within: s.caller.Rights.Scope(access.Operator)}
	snap, rows, total, err := s.StreamOffsets(ctx, id, filter)
	if err != nil {
		return files.Download{}, err
	}
	if total == 0 {
		return files.Download{}, usererr.InField(
			"groups", usererr.NotFound.Errorf("None of the chosen offsets belongs to a group named %s.", group),
		)
	}
	part := files.SnapshotPart{Rows: rows, Groups: snap.Groups}
	if group != "" {
		part.Groups = 1
	}
	if format == files.JSON {
		if part.TopicIDs, err = s.cluster.Store.SnapshotTopicIDs(ctx, id, filter); err != nil {
			return files.Download{}, err
		}
	}
	return files.ExportSnapshot(format, snap, part)
}
