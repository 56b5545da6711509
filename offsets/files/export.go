package files

import (
	"fmt"
	"io"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

// Format is a kind of file that offsets are exported as.
type Format string

// The formats.
const (
	CSV     Format = "csv"     // for kafka-consumer-groups.sh
	JSON    Format = "json"    // a snapshot, with its metadata and ids
	Spark   Format = "spark"   // for startingOffsets
	Connect Format = "connect" // for PATCH /connectors/{name}/offsets
)

// SnapshotPart is all of a snapshot's offsets, or some of them.
type SnapshotPart struct {
	Rows     offsets.Stream[snapshot.Saved]
	Groups   int
	TopicIDs map[string]string // which only JSON needs
}

// ExportSnapshot returns a snapshot's offsets. As CSV, each row names its group, and those of sources are left out.
func ExportSnapshot(format Format, snap *snapshot.Snapshot, part SnapshotPart) (Download, error) {
	name := fmt.Sprint("snapshot-", snap.ID)
	switch format {
	case JSON:
		return Download{Name: name + ".json", Write: func(w io.Writer) error { return writeJSON(w, snap, part.TopicIDs, part.Rows) }}, nil
	case CSV:
		inKafka := part.Rows.Where(func(s *snapshot.Saved) bool { return s.GroupID().InKafka() })
		return Download{Name: name + ".csv", Write: func(w io.Writer) error { return writeKafkaCSV(w, inKafka, true) }}, nil
	default:
		return exportOneGroup(name, format, part.Rows, part.Groups)
	}
}

// exportOneGroup returns one group's offsets for Spark or Connect, whose files name no group.
func exportOneGroup(name string, format Format, rows offsets.Stream[snapshot.Saved], groups int) (Download, error) {
	write, known := map[Format]func(io.Writer, offsets.Stream[snapshot.Saved]) error{Spark: writeSpark, Connect: writeConnect}[format]
	switch {
	case !known:
		return Download{}, usererr.InField("format", usererr.Invalid.Errorf("There is no such export as %.40q.", format))
	case groups != 1:
		return Download{}, usererr.InField("group", usererr.Invalid.Errorf(
			"A file for Spark or Connect holds the offsets of one group, and these are of %s. Choose one.", human.Number(groups)))
	}
	return Download{Name: name + "-" + string(format) + ".json", Write: func(w io.Writer) error { return write(w, rows) }}, nil
}

// ExportTargets returns where a plan's chosen rows go. As CSV it is for the owners of sources, if it has any of theirs, or else for
// Kafka's tool: without the group if there is just one, unless withGroup is set. It goes through the rows once to find that out.
func ExportTargets(name string, format Format, moves offsets.Stream[reset.Move], withGroup bool) (Download, error) {
	targets, groups, lastGroup, hasSources := targetsOf(moves), 0, "", false
	err := targets(func(s *snapshot.Saved) error {
		if groups == 0 || s.Group != lastGroup {
			groups, lastGroup, hasSources = groups+1, s.Group, hasSources || !s.GroupID().InKafka()
		}
		return nil
	})
	switch {
	case err != nil:
		return Download{}, err
	case format != CSV:
		return exportOneGroup(name, format, targets, groups)
	case hasSources:
		return Download{Name: name + ".csv", Write: func(w io.Writer) error { return writeSourceCSV(w, targets) }}, nil
	}
	return Download{Name: name + ".csv", Write: func(w io.Writer) error { return writeKafkaCSV(w, targets, withGroup || groups > 1) }}, nil
}
