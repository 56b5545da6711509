package commitlog

import (
	"fmt"
	"testing"
	"time"

	"tidemark/offsets"
)

func apply(l *Log, at time.Time, group string, records ...Record) {
	for _, r := range records {
		r.Offset, r.Batch, r.Time, r.Group = l.Next, l.Next, at, group
		l.Apply(&r)
	}
}

var (
	joins   = Record{Kind: Generation, Protocol: "consumer", Members: make([]offsets.Member, 1)}
	leaves  = Record{Kind: Generation, Protocol: "consumer"}
	commits = Record{Kind: Commit}
	expires = Record{Kind: Commit, Tombstone: true}
	goes    = Record{Kind: Generation, Tombstone: true}
)

func TestReplayForgetsGroupsThatCameAndWent(t *testing.T) {
	l, now := NewLog(0, 1<<40, true), time.Now()
	apply(l, now, "stays", joins, commits, leaves)
	pass := func() {
		for n := range 4 * maxEmptied {
			apply(l, now, fmt.Sprint("member-", n), joins, commits, leaves, expires, goes)
			apply(l, now, fmt.Sprint("memberless-", n), commits, expires)
		}
	}
	pass()
	if len(l.groups) > maxEmptied+1 || len(l.touched) > maxEmptied+1 {
		t.Fatalf("it holds %d groups, and %d names", len(l.groups), len(l.touched))
	}
	l.TakeTimes()
	pass()
	if gone := l.TakeTimes(); len(gone) != 8*maxEmptied || len(l.groups) != 1 || l.groups["stays"] == nil {
		t.Fatalf("it tells of %d groups, and holds %d", len(gone), len(l.groups))
	}
}

func TestGroupThatComesBackDuringADowntimeIsNotTakenForCompacted(t *testing.T) {
	l := NewLog(0, 1, true)
	apply(l, time.Now(), "g", commits, expires, goes, commits)
	if last := l.TakeNews().Changes[2].Steps[0]; last.NeverSeen || last.From.Known {
		t.Fatalf("its new commit is %+v", last)
	}
}

func TestGroupForgetsTheTopicsThatItHasLongLost(t *testing.T) {
	l, now := NewLog(0, 0, false), time.Now()
	for day := range 30 {
		on := offsets.Partition{Topic: fmt.Sprint("daily-", day)}
		apply(l, now.AddDate(0, 0, 2*day), "g", joins,
			Record{Kind: Commit, Partition: on}, Record{Kind: Commit, Partition: on, Tombstone: true})
		l.TakeTimes()
	}
	if topics := l.groups["g"].topics; len(topics) != 1 {
		t.Fatalf("it holds %d topics", len(topics))
	}
}
