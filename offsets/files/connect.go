package files

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"regexp"

	"tidemark/internal/usererr"
	"tidemark/offsets"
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

func readConnect(r *jsonReader, group string, rows *rowSet) error {
	return r.explain(r.document(func(key string) error {
		if key != "offsets" {
			return r.skip()
		}
		return r.list(key, func() error {
			var row connectRow
			if err := r.decode(&row); err != nil {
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

// connectRowLayout is a connectRow. No topic's name needs escaping.
const connectRowLayout = `%s
    {
      "partition": {
        "kafka_topic": "%s",
        "kafka_partition": %d
      },
      "offset": {
        "kafka_offset": %d
      }
    }`

func writeConnect(w io.Writer, rows offsets.Stream[snapshot.Saved]) error {
	out, lead := bufio.NewWriter(w), "{\n  \"offsets\": ["
	err := rows(func(s *snapshot.Saved) error {
		_, err := fmt.Fprintf(out, connectRowLayout, lead, s.Topic, s.ID, s.Offset)
		lead = ","
		return err
	})
	return finish(out, "\n  ]\n}\n", err)
}
