package files

import (
	"encoding/json"
	"io"
	"regexp"

	"tidemark/internal/usererr"
	"tidemark/offsets/snapshot"
)

var startsLikeConnect = regexp.MustCompile(`^\s*\{\s*"offsets"\s*:\s*\[\s*\{\s*"(partition|offset)"\s*:\s*(\{|null)`)

// connectRow is one of a sink's offsets, as GET and PATCH /connectors/{name}/offsets have them.
type connectRow struct {
	Partition struct {
		Topic string      `json:"kafka_topic"`
		ID    json.Number `json:"kafka_partition"`
	} `json:"partition"`
	Offset *connectOffset `json:"offset"`
}

type connectOffset struct {
	Offset json.Number `json:"kafka_offset"`
}

func readConnect(text, group string, rows *rowSet) error {
	r := newJSONReader(text)
	return r.explain(r.document(func(key string) error {
		if key != "offsets" {
			return r.skip()
		}
		return r.list(key, func() error {
			var row connectRow
			if err := r.Decode(&row); err != nil {
				return err
			}
			saved, err := row.saved(group)
			if err != nil {
				return err
			}
			return rows.add(r.line, saved)
		})
	}))
}

func (row *connectRow) saved(group string) (snapshot.Saved, error) {
	switch {
	case row.Partition.Topic == "":
		return snapshot.Saved{}, usererr.Invalid.Errorf("The row has no kafka_topic. Is it a source connector's? " +
			"Only a sink has offsets in Kafka's topics: move a source through Connect's own API.")
	case group == "":
		return snapshot.Saved{}, usererr.Invalid.Errorf(
			"The file holds a sink connector's offsets, which name no group. Name its group, which is connect-NAME by default.")
	case row.Offset == nil:
		return snapshot.Saved{}, usererr.Invalid.Errorf("The offset is null, which Connect would delete. Give a number, or drop the row.")
	}
	return parseRow(group, row.Partition.Topic, string(row.Partition.ID), string(row.Offset.Offset))
}

func writeConnect(w io.Writer, saved []snapshot.Saved) error {
	var document struct {
		Offsets []connectRow `json:"offsets"`
	}
	for _, s := range saved {
		row := connectRow{Offset: &connectOffset{json.Number(decimal(s.Offset))}}
		row.Partition.Topic, row.Partition.ID = s.Topic, json.Number(decimal(s.ID))
		document.Offsets = append(document.Offsets, row)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
