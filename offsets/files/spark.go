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

// Spark's startingOffsets are an object of topics, each an object of partitions: {"orders":{"0":12,"1":-2}}.
var startsLikeSpark = regexp.MustCompile(`^\s*\{\s*"[^"]*"\s*:\s*\{\s*"\d+"\s*:`)

// What Spark writes for the ends of a log, as ListOffsets does.
const (
	latest   = -1
	earliest = -2
)

func readSpark(r *jsonReader, group string, rows *rowSet) error {
	if group == "" {
		return usererr.Invalid.Errorf("The file holds Spark's offsets, which name no group. Name the one group that they belong to.")
	}
	return r.explain(r.document(func(topic string) error {
		return r.object("topic "+topic, func(partition string) error {
			var offset json.Number
			if err := r.decode(&offset); err != nil {
				return err
			}
			number, _ := offset.Int64()
			atAnEnd := number == latest || number == earliest
			if atAnEnd {
				offset = "0"
			}
			saved, err := parseRow(group, topic, partition, string(offset))
			if err != nil {
				return err
			}
			if atAnEnd {
				saved.Offset = number
			}
			return rows.add(r.line, saved)
		})
	}))
}

// AtLogEnds lists the rows that say "latest" or "earliest" in place of an offset. They need ResolveLogEnds.
func (f *File) AtLogEnds() (rows []snapshot.Saved) {
	for _, saved := range f.Offsets {
		if saved.Offset < 0 {
			rows = append(rows, saved)
		}
	}
	return rows
}

// ResolveLogEnds gives those rows the offsets at which their logs end or start now.
func (f *File) ResolveLogEnds(state *offsets.ClusterState) error {
	for i := range f.Offsets {
		saved := &f.Offsets[i]
		if saved.Offset >= 0 {
			continue
		}
		log := state.Log(saved.Partition)
		switch {
		case log.Err != nil:
			return usererr.InField("file", usererr.Invalid.Errorf(
				"The file has %d, for an end of the log, on %s. That cannot be looked up: %s.", saved.Offset, saved.Partition, log.Err))
		case saved.Offset == latest:
			saved.Offset = log.Watermarks.Value.End
		default:
			saved.Offset = log.Watermarks.Value.Start
		}
	}
	f.Note = "The file's -1 and -2 stand for the log's end and start when it was read."
	return nil
}

// writeSpark writes one group's offsets in the order of their partitions, which a map would lose.
func writeSpark(w io.Writer, rows offsets.Stream[snapshot.Saved]) error {
	out, topic := bufio.NewWriter(w), ""
	err := rows(func(s *snapshot.Saved) error {
		lead := ","
		switch {
		case topic == "":
			lead = `{"` + s.Topic + `":{` // no topic's name needs escaping
		case topic != s.Topic:
			lead = `},"` + s.Topic + `":{`
		}
		topic = s.Topic
		_, err := fmt.Fprintf(out, `%s"%d":%d`, lead, s.ID, s.Offset)
		return err
	})
	return finish(out, "}}\n", err)
}
