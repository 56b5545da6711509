package e2e

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"tidemark/internal/plans"
	. "tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/offsets/reset"
)

// A trigger stands in for the disk here, with the error that PostgreSQL gives.
func TestExternalDatabaseWithAFullDiskPausesHistoryAndMovesNothingUnrecorded(t *testing.T) {
	w := fakeWorld(t)
	topic, m := w.Topic(1, 10), w.terminal()
	group := w.Group(topic, 5)
	w.recorded(group)
	plan := w.preview(request(reset.ToEarliest{}, group))
	Check(t, SQL(w.database, `CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
		CREATE TRIGGER no_space BEFORE INSERT OR UPDATE ON plan_moves EXECUTE FUNCTION no_space()`))
	_, err := w.svc.Plans().Submit(t.Context(), plans.Submission{Plan: plan.ID})
	expectError(t, err, usererr.Unavailable, "The database's disk is full")
	w.expectCommits(group, topic, "0:5")

	Check(t, SQL(w.database, `DROP FUNCTION no_space CASCADE`))
	Eventually(t, "the page to say so", func() bool { return strings.Contains(m.get("/"), "history and scheduled snapshots have stopped") })
	Eventually(t, "the plan to be a preview again", func() bool { return w.reload(plan).State == reset.Previewed })
	w.expectCommits(group, topic, "0:5")
	w.submit(w.reload(plan), reset.Applied)
	w.expectCommits(group, topic, "0:0")
}

func TestLoadOnADiskThatFillsUp(t *testing.T) {
	underLoad(t)
	disk, c := SmallDisk(t, 384<<20), Fake(t)
	topic := c.Topic(1, 100)
	group := c.Group(topic, 50)
	database := "postgres:///postgres?user=tidemark&host=" + url.QueryEscape(filepath.Join(disk.Dir, "postgres"))
	serve := func(args ...string) *exec.Cmd {
		return withArgs(Tidemark(t, "serve", "--brokers", c.Brokers[0], "--data-dir", disk.Dir, "--interval", "1s"), args...)
	}
	p := launch(t, serve("--snapshot-every", "1m"))
	p.setUp(p.setupPath())
	m := p.terminal()
	m.run("snapshots", "take", "--group", group, "--name", "by a person")
	var moves int64
	move := func() {
		t.Helper()
		moves++
		m.run("reset", "--group", group, "--topic", topic, "--to-offset", fmt.Sprint(moves), "--execute")
		Equal(t, "the broker's commits", c.Commits(group, topic), fmt.Sprint("0:", moves))
	}
	says := func(text string, want bool) {
		t.Helper()
		Eventually(t, fmt.Sprint("the page to say ", text, ": ", want), func() bool { return strings.Contains(m.get("/"), text) == want })
	}
	const (
		stopped   = "history and scheduled snapshots have stopped"
		head      = `SELECT (extract(epoch FROM max(read_at)) * 1000)::bigint FROM history_heads`
		scheduled = `SELECT count(*) FROM snapshots WHERE scheduled`
		taken     = `SELECT count(*) FROM snapshots WHERE scheduled AND created_at > now() - interval '1 minute'`
	)
	Eventually(t, "a scheduled snapshot", func() bool { return numberIn(t, database, scheduled) > 0 })

	t.Log("the disk is nearly full")
	disk.Leave(50 << 20)
	says(stopped, true)
	lastRead, snapshots := numberIn(t, database, head), numberIn(t, database, scheduled)
	move()
	c.Commit(group, topic, 0) // an event, which is recorded once history goes on
	Eventually(t, "a snapshot to be overdue", func() bool { return numberIn(t, database, taken) == 0 })
	move()
	Equal(t, "history's last read", numberIn(t, database, head), lastRead)
	Equal(t, "scheduled snapshots", numberIn(t, database, scheduled), snapshots)

	t.Log("it is full")
	disk.Leave(0)
	p.printed(t, `(disk is full, so Tidemark draws on its reserve)`)
	move()

	t.Log("it is full again, and PostgreSQL crashes")
	disk.Leave(0)
	Eventually(t, "a crash", func() bool { return SQL(database, "SELECT txid_current(); SELECT pg_switch_wal()") != nil })
	p.printed(t, `(PostgreSQL stopped, and its disk is full)`)
	Eventually(t, "PostgreSQL to be back", func() bool { _, err := m.try("plans", "list"); return err == nil })
	move()

	t.Log("it is full with no reserve left, and Tidemark is killed and started")
	p.stayedUnderMemoryCap(t)
	_ = p.end(syscall.SIGKILL)
	Eventually(t, "PostgreSQL to stop", func() bool {
		_, err := os.Stat(filepath.Join(disk.Dir, "postgres", "postmaster.pid"))
		return err != nil
	})
	disk.Leave(0)
	p = begin(t, serve())
	p.printed(t, `(disk is full, and the reserve is used up)`)
	disk.Leave(30 << 20)
	m.base = p.printed(t, `is at (\S+)`)
	says(stopped, true)
	move()

	t.Log("there is room again")
	disk.Leave(200 << 20)
	says(stopped, false)
	Eventually(t, "history to go on", func() bool { return numberIn(t, database, head) > lastRead })
	Contains(t, m.run("audit", "--events", "--group", group), "outside.overwritten")

	t.Log("history grows, the disk fills up while Tidemark is stopped, and it is started with a smaller limit")
	disk.Leave(300 << 20)
	// Rows that are rolled back take disk as samples do, and are never read.
	Check(t, SQL(database, fmt.Sprintf(`ALTER TABLE history_%d SET (autovacuum_enabled = false); COMMIT; BEGIN;
		INSERT INTO history_%[1]d SELECT now(), %[1]d, n, repeat('x', 1000)::bytea FROM generate_series(1, 85000) n; ROLLBACK`,
		numberIn(t, database, `SELECT max(id) FROM history_chunks WHERE tier = 0`))))
	Check(t, p.end(syscall.SIGTERM))
	disk.Leave(0)
	restarted := time.Now().UnixMilli()
	p = launch(t, serve("--history-size", "16MiB"))
	m.base = p.base
	Eventually(t, "history to go on", func() bool { return numberIn(t, database, head) > restarted })
	move()
	Contains(t, m.run("snapshots", "list"), "by a person")
	Equal(t, "plans in the audit log", numberIn(t, database, `SELECT count(*) FROM audit WHERE action = 'plan.applied'`), moves)
	p.stayedUnderMemoryCap(t)
}
