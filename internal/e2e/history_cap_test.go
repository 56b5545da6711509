package e2e

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

// noise is 4 KB that do not compress, and that tell which commit they belong to.
func noise(partition int, offset int64) string {
	random := make([]byte, 3000)
	_, _ = rand.NewChaCha8([32]byte{byte(partition), byte(partition >> 8), byte(offset), byte(offset >> 8)}).Read(random)
	return base64.StdEncoding.EncodeToString(random)
}

// commitNoise commits an offset with noise for its metadata, on a topic's first partitions.
func commitNoise(t *testing.T, c *Cluster, group, topic string, partitions int, offset int64) {
	t.Helper()
	var commits kadm.Offsets
	for id := range partitions {
		commits.Add(kadm.Offset{Topic: topic, Partition: int32(id), At: offset, LeaderEpoch: -1, Metadata: noise(id, offset)})
	}
	Check(t, c.Admin.CommitAllOffsets(t.Context(), group, commits))
}

func (m *terminal) scheduled() []api.Snapshot {
	return decode[[]api.Snapshot](m.t, m.run("snapshots", "list", "--scheduled", "--json"))
}

func TestGroupWhoseHistoryWasCutSaysSoAndDoesNotGoBackWithoutItsMetadata(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	topic := w.Topic(20, 10)
	noisy, neighbour := Name("noisy"), Name("neighbour")
	commitNoise(t, w.Cluster, noisy, topic, 20, 4)
	commitNoise(t, w.Cluster, neighbour, topic, 1, 6)
	w.config.History.Bytes, w.config.Schedule = 4<<20, snapshot.Schedule{Every: time.Hour, Keep: 7 * 24 * time.Hour}
	w.start()
	m := w.terminal()
	then := w.recorded(noisy).UTC().Format(time.RFC3339Nano)
	moment := "/group/at?name=" + noisy + "&time=" + url.QueryEscape(then)

	Contains(t, m.get(groupURL(noisy)), "The history of this group was cut.", "more than its share of --history-size")
	lacks(t, m.get(groupURL(neighbour)), "was cut")
	Contains(t, decode[api.History](t, m.run("groups", "history", noisy, "--json")).Cut, "commit metadata")
	m.run("groups", "history", noisy)
	Contains(t, m.said, "was cut")
	Equal(t, "its lag then", *decode[api.Group](t, m.run("groups", "describe", noisy, "--at", then, "--json")).Lag, 120)
	Contains(t, m.get(moment), "but not the metadata")
	lacks(t, m.get(moment), "Go back to these offsets")
	m.fails("reset --group "+noisy+" --as-of "+then, "did not keep the commit metadata of "+noisy)
	m.fails("snapshots take --group "+noisy+" --at "+then, "did not keep the commit metadata of "+noisy)
	m.fails("snapshots take --at "+then, noisy, "did not keep its commit metadata")

	w.Commit(neighbour, topic, 9)
	m.run("reset", "--all-groups", "--as-of", then, "--execute")
	Contains(t, m.said, "Left out, since history did not keep their commit metadata: "+noisy)
	Equal(t, "the neighbour's metadata", w.Fetched(neighbour)[topic][0].Metadata == noise(0, 6), true)
	Equal(t, "the noisy group's", w.Fetched(noisy)[topic][7].Metadata == noise(7, 4), true)

	Eventually(t, "a scheduled snapshot", func() bool { return len(m.scheduled()) > 0 })
	Equal(t, "its commits", m.scheduled()[0].Total, 1)
	Contains(t, m.scheduled()[0].Note, "Left out", noisy)

	if os.Getenv("TIDEMARK_SCREENSHOTS") != "" {
		b := signedIn(t, m.site)
		b.Open(m.base + groupURL(noisy))
		b.Shoot("history-cut")
		b.Open(m.base + moment)
		b.Shoot("moment-cut")
	}
}

func TestScheduledSnapshotsKeepToTheirShareAndExpireWithTheScheduleOff(t *testing.T) {
	t.Parallel()
	w := idleWorld(t, Fake(t))
	topic := w.Topic(500, 0)
	for range 6 {
		w.Group(topic, make([]int64, 500)...)
	}
	w.config.Interval, w.config.History.Bytes = 100*time.Millisecond, 1<<20
	w.config.Schedule = snapshot.Schedule{Every: 100 * time.Millisecond, Keep: time.Hour}
	w.start()
	m := w.terminal()
	named := decode[api.Snapshot](t, m.run("snapshots", "take", "--name", "mine", "--json"))
	var plan *reset.Plan
	var needed int64
	Eventually(t, "a preview of a scheduled snapshot", func() bool {
		var err error
		if scheduled := m.scheduled(); len(scheduled) > 0 {
			needed = scheduled[0].ID
			plan, err = w.svc.Plans().Preview(t.Context(), &reset.Request{Strategy: reset.Restore{Snapshot: needed}})
		}
		return plan != nil && err == nil && slices.ContainsFunc(m.scheduled(), func(s api.Snapshot) bool { return s.ID == needed })
	})
	Eventually(t, "some after it to make way", func() bool {
		scheduled := m.scheduled()
		return len(scheduled) > 1 && scheduled[len(scheduled)-2].ID > needed+2
	})
	Equal(t, "they fit", holds(w.database, `(SELECT sum(bytes) FROM snapshot_sizes) <= 1024 * 1024 / 4`), true)

	w.restart(func(c *cluster.Config) { c.Schedule = snapshot.Schedule{Keep: time.Millisecond} })
	left := func(ids ...int64) {
		slices.Sort(ids)
		want := strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ",")
		Eventually(t, "only snapshots "+want, func() bool {
			return holds(w.database, `ARRAY(SELECT id FROM snapshots ORDER BY id) = '{`+want+`}'`)
		})
	}
	left(named.ID, needed)
	Check(t, SQL(w.database, `UPDATE plans SET state = 'expired'`))
	left(named.ID)
}

// expectDiskWithin fails the test if the files of all tables, but for the audit log's, have grown by more than a cap.
func expectDiskWithin(t *testing.T, database string, bytes int) {
	t.Helper()
	const emptyTables = 2 << 20
	Check(t, SQL(database, fmt.Sprintf(`DO $$ DECLARE size bigint := (SELECT sum(pg_total_relation_size(oid)) FROM pg_class
		WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace AND relname NOT LIKE 'audit%%' AND relname NOT LIKE 'held%%');
		BEGIN ASSERT size <= %d, format('the tables take %%s bytes', size); END $$`, bytes+emptyTables)))
}

func TestLoadOfOneGroupWithBulkyMetadata(t *testing.T) {
	underLoad(t)
	const partitions, reads, sample = 2000, 30, 8 << 20
	for _, load := range []struct {
		name     string
		changing int
		cap      string
		disk     int
		cut      bool
	}{
		// Each open chunk has a whole sample, and so has a scheduled snapshot. Six more are kept around
		// the first three commits, which look like moves until the group is known to commit without members.
		{"one changes", 1, "10GiB", (5 + 6) * sample, false},
		{"one changes, at a small cap", 1, "32MiB", 32 << 20, true},
		{"all change, at a small cap", partitions, "32MiB", 32 << 20, true},
		{"all change", partitions, "10GiB", 150 << 20, true},
	} {
		t.Run(load.name, func(t *testing.T) {
			c, database := Fake(t), Database(t)
			topic := c.Topic(partitions, 0)
			neighbour := c.Group(topic, 0)
			commitNoise(t, c, "noisy", topic, partitions, 0)
			p, m := serveOn(t, database, "--brokers", c.Brokers[0], "--interval", "300ms", "--history-size", load.cap)
			m.setUp(p.setupPath())
			var moments []string
			for offset := range int64(reads) {
				commitNoise(t, c, "noisy", topic, load.changing, offset)
				c.Commit(neighbour, topic, offset)
				now := time.Now()
				Eventually(t, "two reads", func() bool {
					out, err := m.try("groups", "history", neighbour, "--since", now.UTC().Format(time.RFC3339Nano), "--json")
					return err == nil && len(decode[api.History](t, out).Points) >= 2
				})
				moments = append(moments, time.Now().UTC().Format(time.RFC3339Nano))
			}
			expectDiskWithin(t, database, load.disk)
			Equal(t, "its page says that it was cut", strings.Contains(m.get(groupURL("noisy")), "was cut"), load.cut)

			for offset, at := range moments {
				g := decode[api.Group](t, m.run("groups", "describe", neighbour, "--at", at, "--json"))
				Equal(t, "the neighbour's commit", *g.Partitions[0].Committed, int64(offset))
				if offset%10 != 1 {
					continue
				}
				out, err := m.try("snapshots", "take", "--group", "noisy", "--at", at, "--json")
				if err != nil && load.cut {
					Contains(t, err.Error(), "did not keep the commit metadata")
					continue
				}
				Check(t, err)
				taken := decode[api.Snapshot](t, out)
				saved := decode[snapshot.Set](t, m.run("snapshots", "export", human.ID(taken.ID), "--format", "json"))
				Equal(t, "its commits", len(saved.Offsets), partitions)
				for id, s := range saved.Offsets {
					want := int64(offset * min(max(load.changing-id, 0), 1))
					Equal(t, fmt.Sprint("partition ", id, " at ", at), s.Offset == want && s.Metadata == noise(id, want), true)
				}
			}
			p.stayedUnderMemoryCap(t)
		})
	}
}

func TestLoadOfScheduledSnapshotsOfAMillionCommits(t *testing.T) {
	underLoad(t)
	asInACappedContainer(t)
	const groups, partitions, limit = 20_000, 25, 250 << 20
	c, database := Fake(t), Database(t)
	topics := make([]string, 20)
	for i := range topics {
		topics[i] = c.Topic(partitions, 0)
	}
	for n := range groups {
		var commits kadm.Offsets
		for i := range 2 * partitions {
			commits.AddOffset(topics[(2*n+i/partitions)%len(topics)], int32(i%partitions), 0, -1)
		}
		Check(t, c.Admin.CommitAllOffsets(t.Context(), fmt.Sprintf("group-%05d", n), commits))
	}
	p, m := serveOn(t, database, "--brokers", c.Brokers[0], "--interval", "5s", "--snapshot-every", "5s", "--history-size", "250MiB")
	for taken := int64(1); taken <= 15; taken++ { // which would take 300 MB
		Eventually(t, "the next snapshot", func() bool { return holds(database, fmt.Sprint(`(SELECT max(id) FROM snapshots) >= `, taken)) })
		expectDiskWithin(t, database, limit)
	}
	Equal(t, "the disk of snapshots", holds(database, fmt.Sprint(`pg_total_relation_size('snapshot_offsets') <= `, limit/4*11/10)), true)
	Equal(t, "the commits of the newest", m.scheduled()[0].Total, groups*2*partitions)
	m.call("GET /group?name=group-00007&at="+url.QueryEscape(time.Now().Add(-30*time.Second).Format(time.RFC3339)), "", http.StatusOK)
	p.stayedUnderMemoryCap(t)

	Check(t, p.end(syscall.SIGTERM))
	p, m = serveOn(t, database, "--brokers", c.Brokers[0], "--interval", "5s", "--snapshot-every", "0", "--snapshot-retention", "1s")
	restarted := time.Now().Format(time.RFC3339Nano)
	Eventually(t, "all to expire", func() bool { return len(m.scheduled()) == 0 })
	Eventually(t, "history to go on", func() bool { return holds(database, `(SELECT read_at FROM history_heads) > '`+restarted+`'`) })
	p.stayedUnderMemoryCap(t)
}
