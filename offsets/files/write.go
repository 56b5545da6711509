package files

import (
	"bufio"
	"cmp"
	"io"
	"strconv"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

func decimal[T int32 | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// writeSize is how much of a large file is written at a time.
const writeSize = 64 << 10

// finish ends a file whose rows were written without an error. Any other stays unfinished, so that no reader takes it for whole.
func finish(out *bufio.Writer, end string, err error) error {
	if err != nil {
		return err
	}
	_, _ = out.WriteString(end)
	return out.Flush() // reports any error of the writes before
}

// writeKafkaCSV writes offsets as kafka-consumer-groups.sh does with --export. Names are exact, since that tool would read any guard
// against formulas as part of the name.
func writeKafkaCSV(w io.Writer, rows offsets.Stream[snapshot.Saved], withGroup bool) error {
	out, group, groupCell := bufio.NewWriterSize(w, writeSize), "", emptyName
	err := rows(func(s *snapshot.Saved) error {
		if s.Group != group {
			group, groupCell = s.Group, cmp.Or(quoted(s.Group), emptyName)
		}
		line := out.AvailableBuffer()
		if withGroup {
			line = append(append(line, groupCell...), ',')
		}
		line = strconv.AppendInt(append(append(line, s.Topic...), ','), int64(s.ID), 10)
		line = strconv.AppendInt(append(line, ','), s.Offset, 10)
		_, err := out.Write(append(line, '\n'))
		return err
	})
	return finish(out, "", err)
}

// writeSourceCSV writes offsets for the owners of sources.
// It gives each both ways, since applying the wrong one would skip or repeat a record.
func writeSourceCSV(w io.Writer, rows offsets.Stream[snapshot.Saved]) error {
	sheet := NewSheet(w, "source", "group", "topic", "partition", "next_to_read", "last_read")
	err := rows(func(s *snapshot.Saved) error {
		id := s.GroupID()
		sheet.Text(id.Source).Row(offsets.GroupPartition{Group: id.Name, Partition: s.Partition})
		sheet.Numbers(offsets.Some(s.Offset), offsets.Some(s.Offset-1)).EndRow()
		return nil
	})
	return finish(sheet.out, "", err)
}

// targetsOf returns where a plan's chosen rows go. It fails on a row that a file cannot stand for.
func targetsOf(moves offsets.Stream[reset.Move]) offsets.Stream[snapshot.Saved] {
	return func(use func(*snapshot.Saved) error) error {
		var target snapshot.Saved
		return moves(func(m *reset.Move) error {
			switch {
			case !m.ShouldWrite():
				return nil
			case m.Delete:
				return usererr.Conflict.Errorf("The plan deletes offsets, which a file of offsets cannot say.")
			case !m.To.Known || m.Obstacle == reset.PastEnd:
				return usererr.Conflict.Errorf("The plan has no valid target for %s on %s: %s.", m.Group, m.Partition, m.Cause)
			}
			target.GroupPartition, target.Commit = m.GroupPartition, m.To.Value
			return use(&target)
		})
	}
}
