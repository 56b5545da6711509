package files

import (
	"cmp"
	"sort"
	"strings"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// rowSet gathers rows with the lines that they came from. The rows are most of what a file costs, so it holds them only once.
type rowSet struct {
	rows           []snapshot.Saved
	lines          []int32
	groups, topics nameSet
	sum            int64 // of the offsets
	metadata       int   // its bytes
}

func (s *rowSet) add(line int, saved snapshot.Saved) (err error) {
	s.metadata += len(saved.Metadata)
	switch {
	case len(s.rows) == offsets.MaxRows:
		return usererr.Invalid.Errorf("The file has more than %s offsets.", human.Number(offsets.MaxRows))
	case s.metadata+s.groups.size+s.topics.size > MaxSize:
		return usererr.Invalid.Errorf("The file has more than %d MiB of names and metadata.", MaxSize>>20)
	case s.sum > 0 && saved.Offset == s.sum && strings.EqualFold(cmp.Or(saved.Topic, saved.Group), "total"):
		return usererr.Invalid.Errorf("The row is a total of those above it. Delete it.")
	}
	s.sum += saved.Offset
	if saved.Topic, err = s.topics.keep(saved.Topic, offsets.CheckTopicName); err != nil {
		return err
	}
	if saved.Group, err = s.groups.keep(saved.Group, offsets.CheckGroupName); err != nil {
		return err
	}
	if len(s.rows) == cap(s.rows) {
		s.grow()
	}
	s.rows, s.lines = append(s.rows, saved), append(s.lines, int32(line))
	return nil
}

// grow makes room in steps that end at MaxRows. Append's last steps would each hold two copies of nearly all rows.
func (s *rowSet) grow() {
	size := offsets.MaxRows
	for size/4 > len(s.rows) {
		size /= 4
	}
	s.rows = append(make([]snapshot.Saved, 0, size), s.rows...)
}

func (s *rowSet) Len() int { return len(s.rows) }

func (s *rowSet) Less(i, j int) bool {
	return cmp.Or(s.rows[i].Compare(s.rows[j].GroupPartition), cmp.Compare(s.lines[i], s.lines[j])) < 0
}

func (s *rowSet) Swap(i, j int) {
	s.rows[i], s.rows[j] = s.rows[j], s.rows[i]
	s.lines[i], s.lines[j] = s.lines[j], s.lines[i]
}

// finish puts the rows in order and drops repeats. Two offsets for one row are an error.
func (s *rowSet) finish() ([]snapshot.Saved, error) {
	if len(s.rows) == 0 {
		return nil, usererr.Invalid.Errorf("The file holds no offsets.")
	}
	sort.Sort(s)
	kept := s.rows[:1]
	for i := 1; i < len(s.rows); i++ {
		row, previous := &s.rows[i], &kept[len(kept)-1]
		if row.GroupPartition != previous.GroupPartition {
			kept = append(kept, *row)
		} else if row.Offset != previous.Offset {
			return nil, onLine(int(s.lines[i]), usererr.Invalid.Errorf("%s on %s has offset %d here, and %d on line %d.",
				row.Group, row.Partition, row.Offset, previous.Offset, s.lines[i-1]))
		}
	}
	return kept, nil
}

// nameSet has the names that repeat from row to row checked, and kept in memory, once.
type nameSet struct {
	known map[string]string
	size  int // of the copies that it has made
}

// maxKnownNames keeps the map small beside the rows of a file in which names do not repeat.
const maxKnownNames = 100_000

// keep returns a copy of a name, which does not hold on to the text around it.
func (s *nameSet) keep(name string, check func(string) error) (string, error) {
	if known, found := s.known[name]; found {
		return known, nil
	}
	if err := check(name); err != nil {
		return "", err
	}
	if s.known == nil || len(s.known) == maxKnownNames {
		s.known = map[string]string{}
	}
	name = strings.Clone(name)
	s.known[name], s.size = name, s.size+len(name)
	return name, nil
}
