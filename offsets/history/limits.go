package history

import (
	"strings"
	"time"

	"tidemark/internal/human"
)

// Limits says how much to keep of what Tidemark writes unasked about one cluster.
type Limits struct {
	Retention time.Duration
	Bytes     int64 // for samples, scheduled snapshots, the time index, and what is noted of each group
}

// ForSnapshots returns the most that scheduled snapshots may take.
func (l Limits) ForSnapshots() int64 { return l.Bytes / 4 }

// ForTimeIndex returns the most that the time index may take.
func (l Limits) ForTimeIndex() int64 { return l.Bytes / 8 }

// ForChunks returns the limits of the samples, while everything else takes so many bytes.
// They have a quarter at least, or else what cannot be deleted would leave no history at all.
func (l Limits) ForChunks(others int64) Limits {
	l.Bytes = max(l.Bytes-others, l.Bytes/4)
	return l
}

// AllowanceOf returns what is left for noisy groups in a chunk. With the default retention there are about 55 chunks of the thinned
// tiers and the first, and up to 23 of Kept.
func (l Limits) AllowanceOf(chunk *Chunk) *Allowance {
	if chunk.Tier == Kept {
		return &Allowance{Limit: l.Bytes / 64, Spent: chunk.Excess}
	}
	return &Allowance{Limit: l.Bytes / 128, Spent: chunk.Excess}
}

// The bytes of metadata that count against no allowance.
const (
	freeMetadata = 48   // of one commit: enough for a timestamp, a UUID or what Kafka Streams commits
	freeInSample = 4096 // of all in a sample
)

// ExcessMetadata returns how much of one commit's metadata counts against an allowance.
func ExcessMetadata(text string) int64 { return int64(max(len(text)-freeMetadata, 0)) }

// Allowance shares some bytes among groups whose needs are not known ahead. None may have spent more than is left for the others.
// So one alone gets about half, the largest is refused first, and a modest one still finds room after that.
type Allowance struct {
	Limit, Spent int64

	byGroup map[string]int64
}

// Spend reports whether there is room for more bytes of a group, and if so, counts them.
func (a *Allowance) Spend(group string, bytes int64) bool {
	if bytes == 0 {
		return true
	}
	if a.byGroup[group]+bytes > a.Limit-a.Spent {
		return false
	}
	if a.byGroup == nil {
		a.byGroup = map[string]int64{}
	}
	a.byGroup[group] += bytes
	a.Spent += bytes
	return true
}

// Cuts tells since when history has left out something of a group, because the group took more than its allowance.
type Cuts struct {
	Metadata time.Time // zero if it has left out none
	Moves    time.Time // the samples on either side of them
}

// Sentence says what was cut, and why. It is empty if nothing was.
func (c Cuts) Sentence() string {
	var parts []string
	if !c.Metadata.IsZero() {
		parts = append(parts, "Its commit metadata took more than its share of --history-size, first at "+human.Time(c.Metadata)+
			". The offsets are all there, but the group cannot go back to a moment whose metadata was not kept.")
	}
	if !c.Moves.IsZero() {
		parts = append(parts, "The samples on either side of its moves took more than their share of --history-size, first at "+
			human.Time(c.Moves)+". Those that did not fit are thinned like any others.")
	}
	if len(parts) == 0 {
		return ""
	}
	return "The history of this group was cut. " + strings.Join(parts, " ")
}
