package store_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	. "tidemark/internal/testenv"
	"tidemark/offsets/audit"
	"tidemark/offsets/change"
	"tidemark/offsets/history"
	"tidemark/offsets/reset"
	"tidemark/store"
)

const insertEntry = `INSERT INTO audit (cluster, actor, action, subject, reason, detail, row_count) VALUES ('c', '', '', '', '', '', 0);`

func appendOne(t *testing.T, s *store.Store) {
	t.Helper()
	Check(t, s.Audit(t.Context(), &audit.Entry{Cluster: "c"}, nil))
}

func horizonOf(t *testing.T, s *store.Store) store.AuditHorizon {
	t.Helper()
	horizon, err := s.AuditHorizon(t.Context())
	Check(t, err)
	return horizon
}

// asOrdinaryUser hands an empty database to a new user who is no superuser, and returns that user's URL.
func asOrdinaryUser(t *testing.T, url string) string {
	t.Helper()
	name := regexp.MustCompile(`test_\d+`).FindString(url)
	Check(t, SQL(url, fmt.Sprintf("CREATE USER %s; ALTER DATABASE %[1]s OWNER TO %[1]s", name)))
	url += "&user=" + name
	Check(t, SQL(url, "DO $$ BEGIN ASSERT current_setting('is_superuser') = 'off'; END $$"))
	return url
}

func TestOnlyAnOpenTransactionWithAnEntryHoldsTheHorizonBack(t *testing.T) {
	url, otherURL := Database(t), Database(t)
	s := Store(t, asOrdinaryUser(t, url))
	Store(t, otherURL)
	Check(t, SQL(url, "ALTER TABLE audit ALTER id RESTART 5000000001")) // a floor takes both halves of a lock's key
	Hold(t, otherURL, insertEntry)
	Hold(t, url, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; LOCK audit IN ACCESS SHARE MODE; TABLE audit") // as pg_dump
	Hold(t, url, "INSERT INTO destinations (name, kind) VALUES ('', 'webhook'); SELECT pg_advisory_xact_lock_shared(1)")
	appendOne(t, s)
	Equal(t, "beside unrelated transactions", horizonOf(t, s), store.AuditHorizon{Newest: 5000000001, Settled: 5000000001})

	rollBack := Hold(t, url, insertEntry+insertEntry+
		"DO $$ BEGIN ASSERT (SELECT count(*) FROM audit_floors) = 1, 'one lock for both entries'; END $$")
	appendOne(t, s)
	Equal(t, "beside an open entry", horizonOf(t, s), store.AuditHorizon{Newest: 5000000004, Settled: 5000000001})
	rollBack()
	Eventually(t, "the horizon to pass the gap", func() bool { return horizonOf(t, s).Settled == 5000000004 })
}

func TestReadingUpToTheHorizonMissesNothingOfRacingWriters(t *testing.T) {
	const writers, each = 6, 60
	url := Database(t)
	reader := Store(t, url)
	var writing errgroup.Group
	var done atomic.Int32
	for n := range writers {
		s := Store(t, url)
		writing.Go(func() (err error) {
			defer done.Add(1)
			for i := 0; i < each && err == nil; i++ {
				err = s.Audit(t.Context(), &audit.Entry{Cluster: "c"}, make([]reset.Move, n%2*500))
			}
			return err
		})
	}
	var last int64
	for finished := false; !finished; {
		finished = done.Load() == writers
		cursor := store.Cursor{Before: horizonOf(t, reader).Settled + 1, Limit: writers * each}
		entries, err := reader.Entries(t.Context(), "c", store.AuditFilter{After: last, OldestFirst: true, Cursor: cursor})
		Check(t, err)
		for _, e := range entries {
			last++
			Equal(t, "the next id", e.ID, last)
		}
	}
	Check(t, writing.Wait())
	Equal(t, "entries read", last, writers*each)
}

// captureLog collects the server's log. Its test must not be parallel.
func captureLog(t *testing.T) *bytes.Buffer {
	t.Helper()
	log, before := &bytes.Buffer{}, slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
	t.Cleanup(func() { slog.SetDefault(before) })
	return log
}

// atCommit has each transaction that appends an entry run some PL/pgSQL while it commits.
func atCommit(t *testing.T, url, statements string) {
	t.Helper()
	Check(t, SQL(url, `CREATE FUNCTION at_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN `+statements+`; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON audit INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION at_commit()`))
}

func TestAnEntryIsLoggedOnceAndOnlyIfItIsCommitted(t *testing.T) {
	url := Database(t)
	s, log, ctx := Store(t, url), captureLog(t), t.Context()
	atCommit(t, url, "ASSERT NEW.subject <> 'refused'; ASSERT current_setting('synchronous_commit') = 'on'")
	moves := make([]reset.Move, 1)
	moves[0].Group, moves[0].Topic = "billing", "only-in-rows"

	Equal(t, "the commit fails", s.Audit(ctx, &audit.Entry{Subject: "refused"}, nil) != nil, true)
	Equal(t, "the rows fail", s.Audit(ctx, &audit.Entry{Groups: []string{}}, []reset.Move{{Note: "\x00"}}) != nil, true)
	Check(t, s.Audit(audit.WithAddress(ctx, "192.0.2.7"), &audit.Entry{Actor: "oncall", Reason: "one\nmsg=audit"}, moves))
	writer, err := s.NewHistoryWriter(ctx, "c", nil, history.Limits{})
	Check(t, err)
	read := &history.Read{To: time.Now()}
	Check(t, writer.WriteBatch(ctx, read, &history.WriteBatch{Events: []change.Event{{Kind: "rewind", Moves: moves}}}, nil))

	lines := regexp.MustCompile(`(?m)^time=\S+ level=INFO msg=audit .*`).FindAllString(log.String(), -1)
	Equal(t, "entries in "+log.String(), len(lines), 2)
	Contains(t, lines[0], "entry.id=3 ", `entry.reason="one\nmsg=audit"`, "entry.address=192.0.2.7", "entry.rows=1", "billing")
	Contains(t, lines[1], "entry.id=4 ", "entry.action=outside.rewind")
	Equal(t, "rows are logged", strings.Contains(lines[0], "only-in-rows"), false)
}

func TestAnEntryIsLoggedIfItsCallerLeavesDuringTheCommit(t *testing.T) {
	url := Database(t)
	s, log := Store(t, url), captureLog(t)
	atCommit(t, url, "PERFORM pg_advisory_xact_lock(7)")
	release := Hold(t, url, "SELECT pg_advisory_xact_lock(7)")
	ctx, leave := context.WithCancel(t.Context())
	var writing errgroup.Group
	writing.Go(func() error { return s.Audit(ctx, &audit.Entry{}, nil) })
	Eventually(t, "the commit", func() bool {
		return SQL(url, "DO $$ BEGIN ASSERT EXISTS (SELECT FROM pg_locks WHERE objid = 7 AND NOT granted); END $$") == nil
	})
	leave()
	release()
	Check(t, writing.Wait())
	Equal(t, "times logged", strings.Count(log.String(), "entry.id=1 "), 1)
}
