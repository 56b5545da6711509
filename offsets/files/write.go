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

// WriteKafkaCSV writes offsets as kafka-consumer-groups.sh does with --export: without the group if
// there is just one, unless withGroup is set. Names are exact, since that tool would read any guard
// against formulas as part of the name.
func WriteKafkaCSV(w io.Writer, saved []snapshot.Saved, withGroup bool) error {
	withGroup = withGroup || len(saved) > 0 && saved[0].Group != saved[len(saved)-1].Group
	out := bufio.NewWriter(w)
	for _, s := range saved {
		if withGroup {
			_, _ = out.WriteString(cmp.Or(quoted(s.Group), emptyName) + ",")
		}
		_, _ = out.WriteString(s.Topic + "," + decimal(s.ID) + "," + decimal(s.Offset) + "\n")
	}
	return out.Flush() // reports any error of the writes above
}

// WriteSourceCSV writes offsets for the owners of sources.
// It gives each both ways, since applying the wrong one would skip or repeat a record.
func WriteSourceCSV(w io.Writer, saved []snapshot.Saved) error {
	sheet := NewSheet(w, "source", "group", "topic", "partition", "next_to_read", "last_read")
	for _, s := range saved {
		id := s.GroupID()
		sheet.Text(id.Source).Row(offsets.GroupPartition{Group: id.Name, Partition: s.Partition})
		sheet.Numbers(offsets.Some(s.Offset), offsets.Some(s.Offset-1)).EndRow()
	}
	return sheet.Close()
}

// Targets returns where a plan's chosen rows go, for export. It refuses a plan that a file cannot stand for.
func Targets(moves []reset.Move) ([]snapshot.Saved, error) {
	var saved []snapshot.Saved
	for i := range moves {
		switch m := &moves[i]; {
		case !m.ShouldWrite():
		case m.Delete:
			return nil, usererr.Conflict.Errorf("The plan deletes offsets, which a file of offsets cannot say.")
		case !m.To.Known || m.Obstacle == reset.PastEnd:
			return nil, usererr.Conflict.Errorf("The plan has no valid target for %s on %s: %s.", m.Group, m.Partition, m.Cause)
		default:
			saved = append(saved, snapshot.Saved{GroupPartition: m.GroupPartition, Commit: m.To.Value})
		}
	}
	return saved, nil
}
