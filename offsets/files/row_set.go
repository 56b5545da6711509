package files

import (
	"cmp"
	"encoding/binary"
	"sort"
	"strings"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// rowSet gathers rows with the lines that they came from. It keeps them packed, at a sixth of their size: parsing makes much garbage,
// and the collector lets that grow as large as all that is kept.
type rowSet struct {
	packed                []byte   // rowFields varints for each row
	metadata              []string // of the rows that have any
	groups, topics, bases nameSet
	topicIDs              map[string]string

	count        int
	first        snapshot.Saved
	firstLine    int
	sum          int64 // of the offsets
	metadataSize int
}

const rowFields = 12

func (s *rowSet) add(line int, saved snapshot.Saved) error {
	s.metadataSize += len(saved.Metadata)
	switch {
	case s.count == offsets.MaxRows:
		return usererr.Invalid.Errorf("The file has more than %s offsets.", human.Number(offsets.MaxRows))
	case s.metadataSize+s.groups.size+s.topics.size > MaxSize:
		return usererr.Invalid.Errorf("The file has more than %d MiB of names and metadata.", MaxSize>>20)
	case s.sum > 0 && saved.Offset == s.sum && strings.EqualFold(cmp.Or(saved.Topic, saved.Group), "total"):
		return usererr.Invalid.Errorf("The row is a total of those above it. Delete it.")
	}
	topic, topicErr := s.topics.number(saved.Topic, offsets.CheckTopicName)
	group, groupErr := s.groups.number(saved.Group, offsets.CheckGroupName)
	basis, _ := s.bases.number(string(saved.Resume.By), func(string) error { return nil })
	if err := cmp.Or(topicErr, groupErr); err != nil {
		return err
	}
	if s.count == 0 {
		s.first, s.firstLine = saved, line
	}
	s.count, s.sum = s.count+1, s.sum+saved.Offset
	var share int64
	if saved.Share {
		share = 1
	}
	if saved.Metadata != "" {
		s.metadata = append(s.metadata, saved.Metadata)
	}
	for _, field := range [rowFields]int64{
		int64(line), group, topic, int64(saved.ID), saved.Offset, int64(saved.Epoch), int64(len(saved.Metadata)), share,
		basis, saved.Resume.Timestamp, saved.Resume.Disorder, int64(saved.Resume.Partitions),
	} {
		s.packed = binary.AppendVarint(s.packed, field)
	}
	return nil
}

// unpack undoes add, and empties the set.
func (s *rowSet) unpack() numberedRows {
	all := numberedRows{make([]snapshot.Saved, s.count), make([]int32, s.count)}
	next := func() int64 {
		field, size := binary.Varint(s.packed)
		s.packed = s.packed[size:]
		return field
	}
	for i := range all.rows {
		row := &all.rows[i]
		all.lines[i], row.Group, row.Topic = int32(next()), s.groups.names[next()], s.topics.names[next()]
		row.ID, row.Offset, row.Epoch, row.TopicID = int32(next()), next(), int32(next()), s.topicIDs[row.Topic]
		if next() > 0 {
			row.Metadata, s.metadata = s.metadata[0], s.metadata[1:]
		}
		row.Share, row.Resume.By = next() == 1, snapshot.Basis(s.bases.names[next()])
		row.Resume.Timestamp, row.Resume.Disorder, row.Resume.Partitions = next(), next(), int32(next())
	}
	*s = rowSet{}
	return all
}

// finish puts the rows in order and drops repeats. Two offsets for one row are an error.
func (s *rowSet) finish() ([]snapshot.Saved, error) {
	if s.count == 0 {
		return nil, usererr.Invalid.Errorf("The file holds no offsets.")
	}
	all := s.unpack()
	sort.Sort(all)
	kept := all.rows[:1]
	for i := 1; i < len(all.rows); i++ {
		row, previous := &all.rows[i], &kept[len(kept)-1]
		if row.GroupPartition != previous.GroupPartition {
			kept = append(kept, *row)
		} else if row.Offset != previous.Offset {
			return nil, onLine(int(all.lines[i]), usererr.Invalid.Errorf("%s on %s has offset %d here, and %d on line %d.",
				row.Group, row.Partition, row.Offset, previous.Offset, all.lines[i-1]))
		}
	}
	return kept, nil
}

// numberedRows sorts rows together with their lines. Those are kept apart, so that the rows need no copying afterwards.
type numberedRows struct {
	rows  []snapshot.Saved
	lines []int32
}

func (n numberedRows) Len() int { return len(n.rows) }

func (n numberedRows) Less(i, j int) bool {
	return cmp.Or(n.rows[i].Compare(n.rows[j].GroupPartition), cmp.Compare(n.lines[i], n.lines[j])) < 0
}

func (n numberedRows) Swap(i, j int) {
	n.rows[i], n.rows[j] = n.rows[j], n.rows[i]
	n.lines[i], n.lines[j] = n.lines[j], n.lines[i]
}

// nameSet has the names that repeat from row to row checked, and kept in memory, once.
type nameSet struct {
	names []string
	known map[string]int64 // places among those
	size  int              // their bytes
}

// maxKnownNames keeps the map small beside the rows of a file in which names do not repeat.
const maxKnownNames = 100_000

// number returns a name's place in the set, which keeps a copy that does not hold on to the text around it.
func (s *nameSet) number(name string, check func(string) error) (int64, error) {
	if place, found := s.known[name]; found {
		return place, nil
	}
	if err := check(name); err != nil {
		return 0, err
	}
	if s.known == nil || len(s.known) == maxKnownNames {
		s.known = map[string]int64{}
	}
	name, place := strings.Clone(name), int64(len(s.names))
	s.known[name], s.names, s.size = place, append(s.names, name), s.size+len(name)
	return place, nil
}
