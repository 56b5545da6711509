package files

import (
	"bufio"
	"cmp"
	"io"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
)

// noCommit stands in a table's offset column where there is none, as in Kafka's tool.
const noCommit = "-"

// guard keeps a spreadsheet from running text as a formula.
func guard(text string) string {
	if start := strings.TrimLeft(text, "' \t\r\n"); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}

func unguard(cell string) string {
	if text, marked := strings.CutPrefix(cell, "'"); marked && guard(text) == cell {
		return text
	}
	return cell
}

// Sheet writes CSV with a header, safe to open in a spreadsheet.
type Sheet struct {
	out   *bufio.Writer
	cells []string
}

// NewSheet starts a sheet with its header.
func NewSheet(w io.Writer, columns ...string) *Sheet {
	s := &Sheet{out: bufio.NewWriterSize(w, writeSize)}
	s.Text(columns...).EndRow()
	return s
}

// Text adds cells of text to the row.
func (s *Sheet) Text(texts ...string) *Sheet {
	for _, text := range texts {
		s.cells = append(s.cells, quoted(guard(text)))
	}
	return s
}

// Numbers adds cells of numbers to the row. An unknown one is left empty.
func (s *Sheet) Numbers(numbers ...offsets.Maybe[int64]) *Sheet {
	for _, n := range numbers {
		cell := ""
		if n.Known {
			cell = decimal(n.Value)
		}
		s.cells = append(s.cells, cell)
	}
	return s
}

// Row adds the cells of a group, a topic and a partition.
func (s *Sheet) Row(row offsets.GroupPartition) *Sheet {
	s.cells = append(s.cells, cmp.Or(quoted(guard(row.Group)), emptyName))
	return s.Text(row.Topic).Numbers(offsets.Some(int64(row.ID)))
}

// EndRow writes the row.
func (s *Sheet) EndRow() {
	for i, cell := range s.cells {
		if i > 0 {
			_ = s.out.WriteByte(',')
		}
		_, _ = s.out.WriteString(cell)
	}
	_ = s.out.WriteByte('\n')
	s.cells = s.cells[:0]
}

// Close writes what is left, and reports any error of the writes before.
func (s *Sheet) Close() error { return s.out.Flush() }

// LagSheet is a table of positions. It can be read back as offsets.
type LagSheet struct{ *Sheet }

// NewLagSheet starts a table of positions.
func NewLagSheet(w io.Writer) LagSheet {
	return LagSheet{NewSheet(w, "group", "topic", "partition", "committed", "log_start", "log_end", "lag", "lost", "owner", "problem",
		"owner_host", "owner_instance_id", "owner_member_id")}
}

// Add writes a group's positions. Stale says why they are not current, if they are not.
func (s LagSheet) Add(g *offsets.Group, stale error) {
	for _, p := range g.Positions {
		s.Row(offsets.GroupPartition{Group: g.Name, Partition: p.Log.Partition})
		if p.Commit.Known {
			s.Numbers(offsets.OffsetOf(p.Commit))
		} else {
			s.cells = append(s.cells, noCommit)
		}
		owner := p.OwnerOrZero()
		s.Numbers(p.Log.Start(), p.Log.End(), p.Lag(), p.Lost())
		s.Text(owner.ClientID, human.Error(cmp.Or(stale, p.Log.Err)), owner.Host, owner.InstanceID, owner.ID).EndRow()
	}
}

// AuditSheet is the audit log as a table, with a line for each partition.
type AuditSheet struct{ *Sheet }

// NewAuditSheet starts a table of audit entries.
func NewAuditSheet(w io.Writer) AuditSheet {
	return AuditSheet{NewSheet(w, "entry", "time", "actor", "action", "subject", "reason", "detail",
		"group", "topic", "partition", "before", "after", "result", "cause", "target", "address", "basis", "origin")}
}

// Add writes an entry.
func (s AuditSheet) Add(e *audit.Entry, moves offsets.Stream[reset.Move]) error {
	head := func() *Sheet {
		return s.Numbers(offsets.Some(e.ID)).Text(e.Time.UTC().Format(time.RFC3339Nano), e.Actor, e.Action, e.Subject, e.Reason, e.Detail)
	}
	tail := []string{e.Address, string(e.Basis), string(e.Origin)}
	phase, hasRows := reset.PhaseOf(e), false
	err := moves(func(m *reset.Move) error {
		head().Row(m.GroupPartition).Numbers(offsets.OffsetOf(m.From), m.After(phase))
		s.Text(string(m.Result), m.Cause).Numbers(offsets.OffsetOf(m.To)).Text(tail...).EndRow()
		hasRows = true
		return nil
	})
	if err == nil && !hasRows {
		head().Text(human.List(e.Groups, e.GroupCount), "", "", "", "", "", "", "").Text(tail...).EndRow()
	}
	return err
}
