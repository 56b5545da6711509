package history

import (
	"cmp"
	"slices"
)

// Encoder makes the rows of one chunk. A new one may go on with a chunk that has rows: it starts each series' chain afresh.
type Encoder struct {
	Allowance *Allowance

	chains     map[int32]chain
	logs       map[Series]int  // how many partitions each topic's last sample has, if it has the watermarks of all
	cutGroups  map[string]bool // that have been reported
	next, base frame
	packer
	deltaCoder
}

// chain is the last sample that was encoded of a series.
type chain struct {
	packedFrame
	link byte
	bare bool // it was stored without watermarks, which a player takes from the topic's own series
}

// Encoded is what some samples add to a chunk.
type Encoded struct {
	Rows []Row
	Cut  []string // the groups of which something was left out, for the first time
}

// NewEncoder returns an encoder that knows no earlier sample.
func NewEncoder(allowance *Allowance) *Encoder {
	return &Encoder{Allowance: allowance, chains: map[int32]chain{}, logs: map[Series]int{}, cutGroups: map[string]bool{}}
}

func sortForBundles(samples []Packed) {
	slices.SortFunc(samples, func(a, b Packed) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.ID, b.ID)) })
}

// Encode encodes the samples of one read, or of one step of a thinned tier, each as it differs from its series' last.
// It sorts them, and takes from them the metadata that their group's allowance has no room for.
func (e *Encoder) Encode(samples []Packed) (encoded Encoded) {
	sortForBundles(samples)
	for i := range samples {
		if samples[i].Series.Kind == Logs {
			e.noteLogs(&samples[i])
		}
	}
	var rows bundler
	for i := range samples {
		p := &samples[i]
		rows.add(p, e.encode(p))
		if e.next.header[fieldFlags]&isMetadataCut != 0 {
			e.reportCut(&encoded, p.Series.Group)
		}
	}
	encoded.Rows = rows.rows
	return encoded
}

func (e *Encoder) reportCut(encoded *Encoded, group string) {
	if !e.cutGroups[group] {
		e.cutGroups[group], encoded.Cut = true, append(encoded.Cut, group)
	}
}

func (e *Encoder) noteLogs(p *Packed) {
	p.unpack(&e.next)
	if p.Ends() || !e.next.allWatermarksKnown() {
		delete(e.logs, p.Series)
	} else {
		e.logs[p.Series] = p.points
	}
}

// encode returns data that is valid until the next call.
func (e *Encoder) encode(p *Packed) []byte {
	last, chained := e.chains[p.ID]
	if p.Ends() {
		last, chained = chain{}, false
	}
	p.unpack(&e.next)
	last.unpack(&e.base)
	edits := e.editsWithinAllowance(p)
	next := chain{packedFrame: p.packedFrame}
	if chained {
		next.link = nextLink(last.link)
	}
	next.bare = p.Series.Kind == Commits && p.points > 0 && int(e.next.id(p.points-1)) < e.logs[p.Series.logs()]
	if last.bare {
		e.base.dropWatermarks()
	}
	if next.bare {
		e.next.dropWatermarks()
	}
	if p.points == 0 {
		delete(e.chains, p.ID)
	} else {
		e.chains[p.ID] = next
	}
	return e.sampleData(next.link, edits)
}

// editsWithinAllowance compares the metadata of the next frame and its base. It cuts the sample's if that costs too much.
func (e *Encoder) editsWithinAllowance(p *Packed) (edits []edit) {
	was := e.base.partitionMetadata().onPointsOf(&e.next)
	edits, p.metadata = editsBetween(was, p.metadata, p.points)
	var size, excess int64
	for _, edit := range edits {
		size, excess = size+int64(len(edit.between)), excess+ExcessMetadata(edit.between)
	}
	if !e.Allowance.Spend(p.Series.Group, max(excess, size-freeInSample)) {
		e.next.cutMetadata()
		p.packedFrame = e.pack(&e.next)
		edits, _ = editsBetween(was, nil, p.points)
	}
	return edits
}

func (e *Encoder) sampleData(link byte, edits []edit) []byte {
	w := bitWriter{data: append(e.buffer[:0], link<<1|1)}
	e.write(&w, &e.next, &e.base)
	writeEdits(&w, edits)
	data := w.bytes()
	if cap(data) <= maxReused {
		e.buffer = data
	}
	return data
}

// maxReused is the largest buffer that an encoder holds on to.
const maxReused = 1 << 20

// rowOverhead is about what a row costs PostgreSQL besides its data, with its entry in the index.
const rowOverhead = 85

// EncodeKept encodes the samples on either side of some moves, each to stand alone. All their bytes count against the allowance,
// and a group for which it has no room is left out whole. Groups that came and went share one account, however many they are.
func (e *Encoder) EncodeKept(samples []Packed, shortLived map[string]bool) (encoded Encoded) {
	sortForBundles(samples)
	costs := map[string]int64{}
	for i := range samples {
		p := &samples[i]
		costs[p.Series.Group] += int64(rowOverhead + len(p.numbers))
		for j, text := range p.metadata {
			if text != textAt(p.metadata, j-1) {
				costs[p.Series.Group] += int64(len(text))
			}
		}
	}
	var rows bundler
	admitted := map[string]bool{}
	for i := range samples {
		p, group := &samples[i], samples[i].Series.Group
		if _, decided := admitted[group]; !decided && shortLived[group] {
			admitted[group] = e.Allowance.Spend("", costs[group])
		} else if !decided {
			admitted[group] = e.Allowance.Spend(group, costs[group])
		}
		if admitted[group] {
			p.unpack(&e.next)
			e.base.reset()
			edits, _ := editsBetween(nil, p.metadata, p.points)
			rows.add(p, e.sampleData(0, edits))
		} else if !shortLived[group] {
			e.reportCut(&encoded, group)
		}
	}
	encoded.Rows = rows.rows
	return encoded
}
