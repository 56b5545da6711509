package health

import (
	"iter"
	"time"

	"tidemark/offsets"
)

// MemberLag is how one member stands on the partitions that it owns.
type MemberLag struct {
	*offsets.Member
	Lag       offsets.Maybe[int64] // unknown if it owns no partition whose lag is known
	Unknown   int                  // partitions left out of Lag
	Age       offsets.Maybe[time.Duration]
	Estimated bool
	Stalled   bool
	Rates     offsets.Maybe[Rates] // on the partitions that it owned at the time
}

// memberIndexes finds members by their id.
func memberIndexes(members []offsets.Member) map[string]int {
	indexes := make(map[string]int, len(members))
	for i := range members {
		indexes[members[i].ID] = i
	}
	return indexes
}

// updateMemberRates follows each member's throughput as Observe does the group's. What was read of a partition that has changed
// hands since the last read counts for neither member. Kafka does not tell which member of a share group has read a record.
func (h *Health) updateMemberRates(last *Health, afresh, moved bool) {
	if len(h.Members) == 0 || h.Type == offsets.Share {
		return
	}
	indexes, progress := memberIndexes(h.Members), make([]counts, len(h.Members))
	for pair := range offsets.Pairs(&last.Group, &h.Group) {
		was, is := pair.Was, pair.Is
		if was.Owner != nil && is.Owner != nil && was.Owner.ID == is.Owner.ID && was.Log.TopicID == is.Log.TopicID {
			progress[indexes[is.Owner.ID]].add(pair, !moved)
		}
	}
	h.memberThroughput = make([]throughput, len(h.Members))
	for i, before := range last.memberThroughput {
		if index, stayed := indexes[last.Members[i].ID]; stayed {
			h.memberThroughput[index] = before
		}
	}
	timeout, now, reassigned := h.stallTimeout(), MillisOf(h.ReadAt), !h.AssignedAt.Equal(last.AssignedAt)
	for i, before := range h.memberThroughput {
		// A new member's window must not start before it can read, or it would seem slow.
		joining := len(before.points) == 0 && (reassigned || len(h.Members[i].Owns) == 0)
		h.memberThroughput[i] = before.next(progress[i], afresh || joining, true, timeout, now)
	}
}

// ownerships yields the index of each position with each of its owners.
func (h *Health) ownerships() iter.Seq2[int, *offsets.Member] {
	return func(yield func(int, *offsets.Member) bool) {
		shared := h.SharedOwners()
		for i, p := range h.Positions {
			owners := shared[p.Log.Partition]
			if len(owners) == 0 && p.Owner != nil {
				owners = []*offsets.Member{p.Owner}
			}
			for _, owner := range owners {
				if !yield(i, owner) {
					return
				}
			}
		}
	}
}

// MemberLags sums up the positions of each member, in the order of Members. A shared partition counts in full for each of its owners.
func (h *Health) MemberLags() []MemberLag {
	lags, indexes := make([]MemberLag, len(h.Members)), memberIndexes(h.Members)
	undated := make([]bool, len(lags))
	for i, owner := range h.ownerships() {
		p, index := h.Positions[i], indexes[owner.ID]
		m, lag, age := &lags[index], p.Lag(), h.AgeAt(i)
		m.Stalled = m.Stalled || h.StalledAt(i)
		if !lag.Known && !p.NeverWritten() {
			m.Unknown++
			continue
		}
		m.Lag = offsets.Some(m.Lag.Value + lag.Value)
		undated[index] = undated[index] || lag.Known && !age.Known
		if age.Known && (!m.Age.Known || age.Value > m.Age.Value) {
			m.Age, m.Estimated = age, h.Partitions[i].Estimated()
		}
	}
	for i := range lags {
		lags[i].Member, lags[i].Rates = &h.Members[i], h.memberRates(i)
		if undated[i] {
			lags[i].Age, lags[i].Estimated = offsets.Maybe[time.Duration]{}, false
		}
	}
	return lags
}

// memberRates returns the rates of the i-th member. A narrowed group has none, since they would tell of the other topics.
func (h *Health) memberRates(i int) offsets.Maybe[Rates] {
	if h.memberThroughput == nil {
		return offsets.Maybe[Rates]{}
	}
	return h.memberThroughput[i].rates()
}
