package files

import (
	"fmt"
	"io"
	"slices"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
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

// ExportSnapshot returns a snapshot's offsets. As CSV, each row names its group.
func ExportSnapshot(format Format, snap *snapshot.Snapshot, set snapshot.Set) (Download, error) {
	name := fmt.Sprint("snapshot-", snap.ID)
	switch format {
	case JSON:
		return Download{Name: name + ".json", Write: func(w io.Writer) error { return WriteJSON(w, snap, set) }}, nil
	case CSV:
		return Download{Name: name + ".csv", Write: func(w io.Writer) error { return WriteKafkaCSV(w, set.InKafka().Offsets, true) }}, nil
	default:
		return exportOneGroup(name, format, set.Offsets)
	}
}

// exportOneGroup returns one group's offsets for Spark or Connect, whose files name no group.
func exportOneGroup(name string, format Format, saved []snapshot.Saved) (Download, error) {
	write, known := map[Format]func(io.Writer, []snapshot.Saved) error{Spark: writeSpark, Connect: writeConnect}[format]
	groups, _ := offsets.Names(saved)
	switch {
	case !known:
		return Download{}, usererr.InField("format", usererr.Invalid.Errorf("There is no such export as %.40q.", format))
	case len(groups) != 1:
		return Download{}, usererr.InField("group", usererr.Invalid.Errorf(
			"A file for Spark or Connect holds the offsets of one group, and these are of %s. Choose one.", human.Number(len(groups))))
	}
	return Download{Name: name + "-" + string(format) + ".json", Write: func(w io.Writer) error { return write(w, saved) }}, nil
}

// ExportTargets returns where a plan's rows go. As CSV it is for Kafka's tool, or for the owners of sources.
func ExportTargets(name string, format Format, targets []snapshot.Saved, withGroup bool) (Download, error) {
	if format != CSV {
		return exportOneGroup(name, format, targets)
	}
	return Download{Name: name + ".csv", Write: func(w io.Writer) error {
		if slices.ContainsFunc(targets, func(s snapshot.Saved) bool { return !s.GroupID().InKafka() }) {
			return WriteSourceCSV(w, targets)
		}
		return WriteKafkaCSV(w, targets, withGroup)
	}}, nil
}
