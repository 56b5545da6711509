package snapshot

import "time"

// Scheduled is a scheduled snapshot, as far as keeping or deleting it goes.
type Scheduled struct {
	ID        int64
	CreatedAt time.Time
	Bytes     int64
	Needed    bool // by a plan that has yet to end
}

// Stock is a cluster's scheduled snapshots, newest first.
type Stock []Scheduled

// Bytes returns the disk that they take.
func (s Stock) Bytes() (total int64) {
	for _, snap := range s {
		total += snap.Bytes
	}
	return total
}

// Beyond lists the oldest, without which the rest fit into some bytes. It spares the newest, and those that are needed.
func (s Stock) Beyond(bytes int64) (surplus Stock) {
	total := s.Bytes()
	for i := len(s) - 1; i > 0 && total > bytes; i-- {
		if !s[i].Needed {
			surplus, total = append(surplus, s[i]), total-s[i].Bytes
		}
	}
	return surplus
}

// Expired lists those that are past their time, and not needed. While snapshots are taken, as many as fit into the time
// to keep them are spared whatever their age, so that a wrong clock deletes none early.
func (s Stock) Expired(schedule Schedule, now time.Time) (expired Stock) {
	for i, snap := range s {
		if i >= schedule.Count() && now.Sub(snap.CreatedAt) > schedule.Keep && !snap.Needed {
			expired = append(expired, snap)
		}
	}
	return expired
}

// Count returns how many snapshots are taken in the time for which each is kept.
func (s Schedule) Count() int {
	if s.Every == 0 {
		return 0
	}
	return max(int(s.Keep/s.Every), 1)
}

// EstimatedBytes returns about the disk that a snapshot of the set would take.
func (s Set) EstimatedBytes() (total int64) {
	const perRun, perCommit = 260, 22 // a run is the commits of one group on one topic
	for i := range s.Offsets {
		saved := &s.Offsets[i]
		if i == 0 || saved.Group != s.Offsets[i-1].Group || saved.Topic != s.Offsets[i-1].Topic {
			total += int64(perRun + len(saved.Group) + len(saved.Topic))
		}
		total += int64(perCommit + len(saved.Metadata))
	}
	return total
}
