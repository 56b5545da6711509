package files

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

const (
	jsonFormat  = "tidemark-snapshot"
	jsonVersion = 1
)

type jsonHead struct {
	Format    string            `json:"format"`
	Version   int               `json:"version"`
	Name      string            `json:"name"`
	Note      string            `json:"note,omitempty"`
	CreatedAt time.Time         `json:"created_at"`
	ClusterID string            `json:"cluster_id,omitempty"`
	TopicIDs  map[string]string `json:"topic_ids"`
}

type jsonRow struct {
	Group     *string     `json:"group"`
	Topic     string      `json:"topic"`
	Partition json.Number `json:"partition"`
	Offset    json.Number `json:"offset"`
	Share     bool        `json:"share,omitempty"`
	// The epoch, the metadata and the resume time belong to this offset, and are dropped if someone edits the one above.
	SavedOffset json.Number     `json:"saved_offset,omitempty"`
	LeaderEpoch *int32          `json:"leader_epoch,omitempty"`
	Metadata    string          `json:"metadata,omitempty"`
	Resume      snapshot.Resume `json:"resume,omitzero"`
}

// WriteJSON writes a snapshot with its metadata and ids, one offset to a line.
func WriteJSON(w io.Writer, snapshot *snapshot.Snapshot, set snapshot.Set) error {
	head := jsonHead{
		Format: jsonFormat, Version: jsonVersion, Name: snapshot.Name, Note: snapshot.Note,
		CreatedAt: snapshot.CreatedAt.UTC(), ClusterID: set.ClusterID, TopicIDs: map[string]string{},
	}
	for _, saved := range set.Offsets {
		if saved.TopicID != "" {
			head.TopicIDs[saved.Topic] = saved.TopicID
		}
	}
	encoded, err := json.MarshalIndent(head, "", "  ")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	_, _ = fmt.Fprintf(out, "%s,\n  \"offsets\": [", strings.TrimSuffix(string(encoded), "\n}"))
	lead := "\n    "
	for _, saved := range set.Offsets {
		row := jsonRow{
			Group: &saved.Group, Topic: saved.Topic, Partition: json.Number(decimal(saved.ID)), Offset: json.Number(decimal(saved.Offset)),
		}
		if saved.Commit != offsets.At(saved.Offset) {
			row.SavedOffset, row.LeaderEpoch, row.Metadata = row.Offset, &saved.Epoch, saved.Metadata
		}
		row.Resume, row.Share = saved.Resume, saved.Share
		if row.Resume.By != "" {
			row.SavedOffset = row.Offset
		}
		if encoded, err = json.Marshal(row); err != nil {
			return err
		}
		_, _ = out.WriteString(lead)
		_, _ = out.Write(encoded)
		lead = ",\n    "
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return out.Flush() // reports any error of the writes above
}

func readSnapshot(text string, file *File, rows *rowSet) error {
	r := newJSONReader(text)
	var head jsonHead
	err := r.document(func(key string) error {
		switch key {
		case "format":
			return r.Decode(&head.Format)
		case "version":
			return r.Decode(&head.Version)
		case "name":
			return r.Decode(&head.Name)
		case "note":
			return r.Decode(&head.Note)
		case "cluster_id":
			return r.Decode(&head.ClusterID)
		case "topic_ids":
			return r.Decode(&head.TopicIDs)
		case "offsets":
			return r.list(key, func() error { return readSnapshotRow(r, rows) })
		}
		return r.skip()
	})
	switch {
	case head.Version > jsonVersion:
		return usererr.Invalid.Errorf(
			"The file has version %d of the snapshot format, and this Tidemark reads version %d. Upgrade it.", head.Version, jsonVersion,
		)
	case err != nil:
		return r.explain(err)
	case head.Format != jsonFormat || head.Version < 1:
		return errOtherJSON
	}
	file.Name, file.Note, file.ClusterID = head.Name, head.Note, head.ClusterID
	for i := range rows.rows {
		rows.rows[i].TopicID = head.TopicIDs[rows.rows[i].Topic]
	}
	return nil
}

func readSnapshotRow(r *jsonReader, rows *rowSet) error {
	var row jsonRow
	if err := r.Decode(&row); err != nil {
		return err
	}
	if row.Group == nil {
		return usererr.Invalid.Errorf("The row names no group.")
	}
	saved, err := parseRow(*row.Group, row.Topic, string(row.Partition), string(row.Offset))
	if err != nil {
		return err
	}
	knownBasis := row.Resume.By == "" || row.Resume.By == snapshot.Earlier || row.Resume.Exact()
	if !knownBasis || row.Resume.Disorder < 0 {
		return usererr.Invalid.Errorf("The row's resume time is not one that Tidemark wrote.")
	}
	saved.Share = row.Share
	if row.SavedOffset == row.Offset {
		saved.Metadata, saved.Resume = row.Metadata, row.Resume
		if row.LeaderEpoch != nil {
			saved.Epoch = *row.LeaderEpoch
		}
	}
	return rows.add(r.line, saved)
}
