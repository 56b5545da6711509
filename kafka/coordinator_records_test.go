package kafka

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
	"tidemark/offsets/commitlog"
)

type coordinatorRecord struct {
	key, value []byte
	want       commitlog.Kind
}

func coordinatorRecords() map[string]coordinatorRecord {
	keyOf := func(recordType int16, fields ...string) []byte {
		key := kbin.AppendInt16(nil, recordType)
		for _, field := range fields {
			key = kbin.AppendString(key, field)
		}
		return key
	}
	commitKey := (&kmsg.OffsetCommitKey{Version: 1, Group: "g", Topic: "orders", Partition: 3}).AppendTo(nil)
	commit := (&kmsg.OffsetCommitValue{Version: 3, Offset: 7, LeaderEpoch: 2, CommitTimestamp: 1}).AppendTo(nil)
	generation := (&kmsg.GroupMetadataValue{Version: 3, Members: []kmsg.GroupMetadataValueMember{{MemberID: "m"}}}).AppendTo(nil)
	member := kbin.AppendCompactString(kbin.AppendCompactString([]byte{0, 0, 0, 0}, "billing"), "/10.0.0.1")
	return map[string]coordinatorRecord{
		"a commit":                    {commitKey, commit, commitlog.Commit},
		"its tombstone":               {commitKey, nil, commitlog.Commit},
		"a commit of a newer version": {commitKey, slices.Concat([]byte{0, 5}, commit[2:]), commitlog.Unknown},
		"one that is cut short":       {commitKey, commit[:9], commitlog.Unknown},
		"a generation":                {keyOf(2, "g"), generation, commitlog.Generation},
		"a member":                    {keyOf(5, "g", "m"), member, commitlog.Member},
		"a member of a newer version": {keyOf(19, "g", "m"), []byte{0, 1}, commitlog.Member},
		"a share member":              {keyOf(10, "g", "m"), slices.Delete(slices.Clone(member), 2, 3), commitlog.Member},
		"an assignment":               {keyOf(8, "g", "m"), []byte{0, 0}, commitlog.Irrelevant},
		"a newer type":                {keyOf(99, "g"), []byte{0, 0}, commitlog.Unknown},
		"no key":                      {nil, []byte{0, 0}, commitlog.Unknown},
	}
}

func TestWhatEachCoordinatorRecordIsTakenFor(t *testing.T) {
	log, offset, unknown := commitlog.NewLog(0, 0, false), int64(0), 0
	for name, c := range coordinatorRecords() {
		r := commitlog.Record{Offset: offset}
		if decodeCoordinatorRecord(c.key, c.value, &r); r.Kind != c.want {
			t.Errorf("%s is of kind %d", name, r.Kind)
		}
		wrongCommit := name == "a commit" && r.Commit != offsets.Commit{Offset: 7, Epoch: 2}
		if wrongCommit || (name == "a member" || name == "a share member") && r.Members[0].Host != "10.0.0.1" {
			t.Errorf("%s is read as %+v", name, r)
		}
		if c.want == commitlog.Unknown {
			unknown++
		}
		log.Apply(&r)
		offset++
	}
	if news := log.TakeNews(); news.Unknown != unknown || news.Compacted || log.Next != offset {
		t.Errorf("of %d unknown records, %d were counted, and the log is at %d", unknown, news.Unknown, log.Next)
	}
}

func FuzzCoordinatorRecord(f *testing.F) {
	for _, c := range coordinatorRecords() {
		f.Add(c.key, c.value, c.value == nil)
	}
	f.Fuzz(func(t *testing.T, key, value []byte, tombstone bool) {
		if tombstone {
			value = nil
		}
		var r commitlog.Record
		decodeCoordinatorRecord(key, value, &r)
		log := commitlog.NewLog(0, 0, true)
		if log.Apply(&r); log.Next != 1 {
			t.Fatalf("the log did not get past %+v", r)
		}
		log.TakeTimes()
	})
}
