package files

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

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
		row.Resume = saved.Resume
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

// jsonReader walks a snapshot row by row, so that it can name the line of a bad one.
type jsonReader struct {
	*json.Decoder
	text          string
	line, counted int
}

func readJSON(text string, file *File, rows *rowSet) error {
	if !utf8.ValidString(text) {
		return usererr.Invalid.Errorf("The file is not UTF-8. Save it as UTF-8 and try again.")
	}
	r := &jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	var head jsonHead
	err := r.document(&head, rows)
	switch {
	case head.Version > jsonVersion:
		return usererr.Invalid.Errorf(
			"The file has version %d of the snapshot format, and this Tidemark reads version %d. Upgrade it.", head.Version, jsonVersion,
		)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return onLine(r.line, usererr.Invalid.Errorf("The file is cut short."))
	case usererr.Invalid.Is(err):
		return onLine(r.line, err)
	case err != nil:
		return onLine(r.line, usererr.Invalid.Errorf(
			"The JSON that starts here cannot be read: %s.", strings.TrimPrefix(err.Error(), "json: "),
		))
	case head.Format != jsonFormat || head.Version < 1:
		return usererr.Invalid.Errorf(
			"The file is JSON, but not a Tidemark snapshot: that has \"format\": %q and a \"version\".", jsonFormat,
		)
	}
	file.Name, file.Note, file.ClusterID = head.Name, head.Note, head.ClusterID
	for i := range rows.rows {
		rows.rows[i].TopicID = head.TopicIDs[rows.rows[i].Topic]
	}
	return nil
}

// more reports whether the array or object has another element, and notes the line that it starts on.
func (r *jsonReader) more() bool {
	more := r.More()
	next := len(r.text) - len(strings.TrimLeft(r.text[r.InputOffset():], ", \t\r\n"))
	r.line += strings.Count(r.text[r.counted:next], "\n")
	r.counted = next
	return more
}

func (r *jsonReader) document(head *jsonHead, rows *rowSet) error {
	_, err := r.Token()
	for err == nil && r.more() {
		var key json.Token
		if key, err = r.Token(); err != nil {
			return err
		}
		switch key {
		case "format":
			err = r.Decode(&head.Format)
		case "version":
			err = r.Decode(&head.Version)
		case "name":
			err = r.Decode(&head.Name)
		case "note":
			err = r.Decode(&head.Note)
		case "cluster_id":
			err = r.Decode(&head.ClusterID)
		case "topic_ids":
			err = r.Decode(&head.TopicIDs)
		case "offsets":
			err = r.rows(rows)
		default:
			err = r.Decode(new(json.RawMessage))
		}
	}
	if err == nil {
		_, err = r.Token()
	}
	if err == nil && (r.more() || r.counted < len(r.text)) {
		return usererr.Invalid.Errorf("More follows the end of the snapshot.")
	}
	return err
}

func (r *jsonReader) rows(rows *rowSet) error {
	if open, err := r.Token(); err != nil || open != json.Delim('[') {
		return usererr.Invalid.Errorf("\"offsets\" is not a list.")
	}
	for r.more() {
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
		if row.SavedOffset == row.Offset {
			saved.Metadata, saved.Resume = row.Metadata, row.Resume
			if row.LeaderEpoch != nil {
				saved.Epoch = *row.LeaderEpoch
			}
		}
		if err := rows.add(r.line, saved); err != nil {
			return err
		}
	}
	_, err := r.Token()
	return err
}
