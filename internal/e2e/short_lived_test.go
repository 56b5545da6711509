package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/api"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/commitlog"
)

// sparkGroup names a group as Spark does, which makes one for each query.
func sparkGroup(n int) string {
	return fmt.Sprintf("spark-kafka-source-%07d%c-88aa-4e0f-9c1d-0a1b2c3d4e5f-1734902211-driver-0", n, 'a'+n%6)
}

// lastingGroup has a name like the others, so that only its age tells it from them.
var lastingGroup = sparkGroup(9_999_999)

// numberIn returns the answer to a query.
func numberIn(t *testing.T, database, query string, args ...any) (n int64) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), database)
	Check(t, err)
	defer func() { _ = conn.Close(t.Context()) }()
	Check(t, conn.QueryRow(t.Context(), query, args...).Scan(&n))
	return n
}

// shop is a cluster on which groups come and go, beside one that lasts.
type shop struct {
	*Cluster
	*terminal
	t        *testing.T
	database string
	topic    string
	hook     *hook
}

func newShop(t *testing.T, c *Cluster) *shop {
	t.Helper()
	s := &shop{Cluster: c, t: t, topic: c.Topic(1, 100)}
	c.Commit(lastingGroup, s.topic, 42)
	return s
}

// watchWith waits until a server knows the lasting group, and has it alert on that group's events.
func (s *shop) watchWith(m *terminal, database string) {
	s.t.Helper()
	s.terminal, s.database, s.hook = m, database, m.hookNamed("chat")
	s.run("alerts", "add", "events", "--groups", lastingGroup, "--destination", "chat")
	s.awaitRecorded(lastingGroup)
	Eventually(s.t, "it to be notable", func() bool { return s.count(`SELECT count(*) FROM notable_groups`) == 1 })
}

func (s *shop) count(query string, args ...any) int64 {
	return numberIn(s.t, s.database, query, args...)
}

func (s *shop) awaitRecorded(group string) {
	s.t.Helper()
	Eventually(s.t, "history to have "+group, func() bool {
		return s.count(`SELECT count(*) FROM history_series WHERE cluster = 'default' AND kind = 'commits' AND group_name = $1`, group) > 0
	})
}

func (s *shop) deleteGroups(names ...string) {
	s.t.Helper()
	deleted, err := s.Admin.DeleteGroups(s.t.Context(), names...)
	Check(s.t, err)
	Check(s.t, deleted.Error())
}

// expectPassed waits until some groups' routine events have been taken in, and checks that few of them got an entry.
func (s *shop) expectPassed(events int64) {
	s.t.Helper()
	for seen := int64(0); seen < events; { // a load may take long, as long as it gets on
		before := seen
		Eventually(s.t, "more events", func() bool {
			seen = s.count(`SELECT coalesce(sum(seen), 0) FROM audit_tallies WHERE subject = 'spark-kafka-source-*'`)
			return seen > before
		})
	}
	Equal(s.t, "entries of short-lived groups",
		s.count(`SELECT count(*) FROM audit WHERE starts_with(action, 'outside.') AND groups <> ARRAY[$1]`, lastingGroup), 100)
}

// expectLastingGroupBack checks that the loss of the lasting group's offsets was alerted on, is found, and can be put back.
func (s *shop) expectLastingGroupBack() {
	s.t.Helper()
	s.hook.expect("event " + lastingGroup)
	Eventually(s.t, "it to head the vanished groups", func() bool {
		return strings.Contains(strings.SplitAfterN(s.run("groups", "gone")+"\n\n", "\n", 3)[1], lastingGroup)
	})
	entry := decode[[]api.Entry](s.t, s.run("audit", "--group", lastingGroup, "--events", "--json"))[0]
	s.run("plans", "put-back", human.ID(entry.ID), "--execute")
	Equal(s.t, "its commits", s.Commits(lastingGroup, s.topic), "0:42")
}

func TestShortLivedGroupsAreCountedAndALastingOneIsNot(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	s := newShop(t, w.Cluster)
	w.start()
	s.watchWith(w.terminal(), w.database)
	var jobs []string
	for n := range 110 {
		jobs = append(jobs, sparkGroup(n))
		w.Commit(jobs[n], s.topic, 5)
	}
	w.recorded(jobs[109])
	s.deleteGroups(jobs...)
	s.expectPassed(110)
	s.deleteGroups(lastingGroup)
	s.expectLastingGroupBack()

	Check(t, SQL(w.database, `UPDATE audit_tallies SET since = since - interval '1 day'`))
	Eventually(t, "the day's sum", func() bool { return strings.Contains(s.run("audit"), "groups.counted") })
	Contains(t, s.run("audit", "--json"), "named spark-kafka-source-* got no entry: 10 outside.")
}

func TestNoticesDoNotPileUpForADestinationThatFails(t *testing.T) {
	w := fakeWorld(t)
	hook := w.terminal().hookNamed("chat")
	hook.failures.Store(1)
	aged := func(rule string, age time.Duration) string {
		notice, err := json.Marshal(map[string]any{"rule": rule, "time": time.Now().Add(-age), "alerts": []any{}})
		Check(t, err)
		return fmt.Sprintf(`INSERT INTO notices (cluster, destination_id, notice) VALUES ('default', 1, '%s');`, notice)
	}
	Check(t, SQL(w.database, strings.Repeat(aged("old", 25*time.Hour), 50)+aged("new", time.Hour)))
	Equal(t, "the first notice to arrive", hook.expect("").Rule, "new")
}

const (
	millionGroups = 1_000_000
	groupsAtOnce  = 20_000
	shopCap       = 200 << 20
)

func (s *shop) launch() *program {
	s.t.Helper()
	p := launch(s.t, Tidemark(s.t, "serve", "--brokers", s.Brokers[0], "--database-url", Database(s.t), "--interval", "1s",
		"--history-size", fmt.Sprint(shopCap>>20, "MiB")))
	p.setUp(p.setupPath())
	s.watchWith(p.terminal(), p.database())
	return p
}

func (s *shop) restart(p *program) *program {
	s.t.Helper()
	p.stayedUnderMemoryCap(s.t)
	p = p.restart(s.t, syscall.SIGTERM)
	s.base = p.base
	return p
}

// expectWithinCap measures the whole database, with all its tables and their dead rows.
func (s *shop) expectWithinCap() {
	s.t.Helper()
	var size int64
	defer func() {
		s.t.Logf("database: %d MiB, of which samples take %d and the names of series %d", size>>20,
			s.count(`SELECT sum(pg_total_relation_size(relid)) FROM pg_partition_tree('history')`)>>20,
			s.count(`SELECT pg_total_relation_size('history_series')`)>>20)
	}()
	Eventually(s.t, "the database to fit the cap", func() bool {
		size = s.count(`SELECT pg_database_size(current_database())`)
		return size <= shopCap
	})
}

// listWave has the broker show the lasting group, while it exists, and one wave of other groups. Wave 0 leaves the answers to kfake.
func (s *shop) listWave(wave *atomic.Int64, lasts *atomic.Bool) {
	s.Fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake.KeepControl()
		end := int(wave.Load()) * groupsAtOnce
		if end == 0 {
			return nil, nil, false
		}
		first, last := sparkGroup(end-groupsAtOnce), sparkGroup(end-1)
		switch response := request.ResponseKind().(type) {
		case *kmsg.ListGroupsResponse:
			for n := end - groupsAtOnce; n < end; n++ {
				response.Groups = append(response.Groups, kmsg.ListGroupsResponseGroup{Group: sparkGroup(n), GroupState: "Empty"})
			}
			if lasts.Load() {
				response.Groups = append(response.Groups, kmsg.ListGroupsResponseGroup{Group: lastingGroup, GroupState: "Empty"})
			}
			return response, nil, true
		case *kmsg.OffsetFetchResponse:
			for _, g := range request.(*kmsg.OffsetFetchRequest).Groups {
				answer := kmsg.OffsetFetchResponseGroup{Group: g.Group}
				if g.Group >= first && g.Group <= last || g.Group == lastingGroup && lasts.Load() {
					answer.Topics = []kmsg.OffsetFetchResponseGroupTopic{
						{Topic: s.topic, Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{Offset: 42, LeaderEpoch: -1}}},
					}
				}
				response.Groups = append(response.Groups, answer)
			}
			return response, nil, true
		}
		return nil, nil, false
	})
}

func TestLoadOfAMillionGroupsInTimedReads(t *testing.T) {
	underLoad(t)
	s := newShop(t, Fake(t, kfake.NumBrokers(1)))
	p := s.launch()
	var wave atomic.Int64
	var lasts atomic.Bool
	lasts.Store(true)
	s.listWave(&wave, &lasts)
	for end := groupsAtOnce; end <= millionGroups; end += groupsAtOnce {
		lasts.Store(end < millionGroups/5)
		wave.Add(1)
		s.awaitRecorded(sparkGroup(end - 1))
	}
	s.deleteGroups(lastingGroup)
	wave.Store(0)
	s.expectPassed(millionGroups)
	Eventually(t, "history to forget them", func() bool { return s.count(`SELECT count(*) FROM history_series`) < 10_200 })
	s.expectWithinCap()
	p = s.restart(p)
	s.expectLastingGroupBack()
	p.stayedUnderMemoryCap(t)
}

const logPartitions = 50

// logged writes a record to __consumer_offsets, which in kfake is a topic like any other. A nil value is a tombstone.
func (s *shop) logged(n int, key, value interface{ AppendTo([]byte) []byte }) {
	record := &kgo.Record{Topic: commitlog.Topic, Partition: int32(n % logPartitions), Key: key.AppendTo(nil)}
	if value != nil {
		record.Value = value.AppendTo(nil)
	}
	s.Client.Produce(s.t.Context(), record, func(_ *kgo.Record, err error) {
		if err != nil {
			s.t.Error(err)
		}
	})
}

// logRun writes what a coordinator does when a group's member joins, commits and leaves. Every hundredth commits without a member.
func (s *shop) logRun(n int) {
	group, now := sparkGroup(n), time.Now().UnixMilli()
	generation := func(members ...kmsg.GroupMetadataValueMember) {
		if n%100 != 0 {
			s.logged(n, &kmsg.GroupMetadataKey{Version: 2, Group: group},
				&kmsg.GroupMetadataValue{Version: 3, ProtocolType: "consumer", Members: members, CurrentStateTimestamp: now})
		}
	}
	generation(kmsg.GroupMetadataValueMember{MemberID: "consumer-1", ClientID: "spark", ClientHost: "/192.0.2.1"})
	s.logged(n, &kmsg.OffsetCommitKey{Version: 1, Group: group, Topic: s.topic},
		&kmsg.OffsetCommitValue{Version: 3, Offset: 42, LeaderEpoch: -1, CommitTimestamp: now})
	generation()
}

func (s *shop) logExpiry(n int) {
	s.logged(n, &kmsg.OffsetCommitKey{Version: 1, Group: sparkGroup(n), Topic: s.topic}, nil)
	s.logged(n, &kmsg.GroupMetadataKey{Version: 2, Group: sparkGroup(n)}, nil)
}

func TestLoadOfAMillionGroupsInTheCommitLog(t *testing.T) {
	underLoad(t)
	s := newShop(t, Fake(t, kfake.NumBrokers(1)))
	Check(t, s.Fake.CreateTopic(commitlog.Topic, logPartitions, nil))
	const lasting = 9_999_999
	s.logRun(lasting)
	pass := func(from, to int) {
		for n := from; n < to+groupsAtOnce; n++ {
			if n < to {
				s.logRun(n)
			}
			if n-groupsAtOnce >= from {
				s.logExpiry(n - groupsAtOnce)
			}
		}
		Check(t, s.Client.Flush(t.Context()))
	}
	p := s.launch()
	Eventually(t, "the log to be followed", func() bool { return s.count(`SELECT count(*) FROM commit_times`) == 1 })
	pass(0, millionGroups/2)
	s.logExpiry(lasting)
	s.deleteGroups(lastingGroup)
	s.expectPassed(millionGroups / 2)

	// The second half passes while Tidemark is down. It replays the first, and catches up with the second.
	p.stayedUnderMemoryCap(t)
	Check(t, p.end(syscall.SIGTERM))
	pass(millionGroups/2, millionGroups)
	p = p.restart(t, syscall.SIGTERM)
	s.base = p.base
	s.expectPassed(millionGroups + millionGroups/100)
	s.expectWithinCap()
	s.expectLastingGroupBack()
	Eventually(t, "their commit times to go", func() bool { return s.count(`SELECT count(*) FROM commit_times`) == 0 })
	p.stayedUnderMemoryCap(t)
}
