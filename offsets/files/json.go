package files

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"tidemark/internal/jsonline"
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

// writeJSON writes a snapshot with its metadata and ids, one offset to a line.
func writeJSON(w io.Writer, snap *snapshot.Snapshot, topicIDs map[string]string, rows offsets.Stream[snapshot.Saved]) error {
	head, err := json.MarshalIndent(jsonHead{
		Format: jsonFormat, Version: jsonVersion, Name: snap.Name, Note: snap.Note,
		CreatedAt: snap.CreatedAt.UTC(), ClusterID: snap.ClusterID, TopicIDs: topicIDs,
	}, "", "  ")
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, writeSize)
	_, _ = fmt.Fprintf(out, "%s,\n  \"offsets\": [", strings.TrimSuffix(string(head), "\n}"))
	lead := "\n    "
	err = rows(func(saved *snapshot.Saved) error {
		_, err := out.Write(appendJSONRow(append(out.AvailableBuffer(), lead...), saved))
		lead = ",\n    "
		return err
	})
	return finish(out, "\n  ]\n}\n", err)
}

// appendJSONRow writes what is read as a jsonRow.
func appendJSONRow(b []byte, saved *snapshot.Saved) []byte {
	row := jsonline.Begin(b).Text("group", saved.Group).Text("topic", saved.Topic)
	row = row.Int("partition", int64(saved.ID)).Int("offset", saved.Offset).Flag("share", saved.Share)
	bare := saved.Commit == offsets.At(saved.Offset)
	if !bare || saved.Resume.By != "" {
		row = row.Int("saved_offset", saved.Offset)
	}
	if !bare {
		row = row.Int("leader_epoch", int64(saved.Epoch)).TextIfAny("metadata", saved.Metadata)
	}
	return saved.Resume.AddTo(row).End()
}

func readSnapshot(r *jsonReader, file *File, rows *rowSet) error {
	head := jsonHead{TopicIDs: map[string]string{}}
	err := r.document(func(key string) error {
		switch key {
		case "format":
			return r.decode(&head.Format)
		case "version":
			return r.decode(&head.Version)
		case "name":
			return r.decode(&head.Name)
		case "note":
			return r.decode(&head.Note)
		case "cluster_id":
			return r.decode(&head.ClusterID)
		case "topic_ids":
			return readTopicIDs(r, head.TopicIDs)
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
	case err != nil || r.notUTF8:
		return r.explain(err)
	case head.Format != jsonFormat || head.Version < 1:
		return errOtherJSON
	}
	file.Name, file.Note, file.ClusterID = head.Name, head.Note, head.ClusterID
	rows.topicIDs = head.TopicIDs
	return nil
}

func readTopicIDs(r *jsonReader, ids map[string]string) error {
	if r.atNull() {
		return r.skip()
	}
	size := 0
	return r.object("topic_ids", func(topic string) error {
		var id string
		err := r.decode(&id)
		ids[topic], size = id, size+len(topic)+len(id)
		if len(ids) > offsets.MaxRows || size > MaxSize {
			return usererr.Invalid.Errorf("The file has the ids of more topics than a snapshot can hold.")
		}
		return err
	})
}

func readSnapshotRow(r *jsonReader, rows *rowSet) error {
	var row jsonRow
	if err := r.decode(&row); err != nil {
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
