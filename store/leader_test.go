package store_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pressly/goose/v3/lock"

	. "tidemark/internal/testenv"
	"tidemark/offsets/leader"
	"tidemark/store"
)

// campaign has a store stand for leader until stop is called, and reports whether it leads.
func campaign(t *testing.T, s *store.Store, yields bool) (leads func() bool, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var leading atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			_ = s.Lead(ctx, store.Candidate{Cluster: "c", Timeout: 2400 * time.Millisecond, Yields: yields}, func(ctx context.Context) {
				leading.Store(true)
				<-ctx.Done()
				leading.Store(false)
			})
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return leading.Load, stop
}

func observe(t *testing.T, s *store.Store) leader.Observation {
	t.Helper()
	seen, err := s.ObserveLeader(t.Context(), "c")
	Check(t, err)
	return seen
}

func TestInstallsInSeparateSchemasShareNoLock(t *testing.T) {
	t.Parallel()
	url := Database(t)
	first, secondURL := Store(t, url), url+"&search_path=second"
	_, err := store.Open(t.Context(), secondURL)
	Contains(t, fmt.Sprint(err), "create the schema first")

	Check(t, SQL(url, "CREATE SCHEMA second"))
	firstLeads, _ := campaign(t, first, false)
	Eventually(t, "the first to lead", firstLeads)
	Hold(t, url, insertEntry+fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d), pg_advisory_xact_lock(lock_key('alerting')),
		pg_advisory_xact_lock(hashtextextended('tidemark migrations public', 0))`, lock.DefaultLockID))
	second := Store(t, secondURL+",public") // as with the default path and a schema named after the user, it sees the first's tables too
	Equal(t, "the second has a leader already", observe(t, second).LockHeld, false)
	secondLeads, _ := campaign(t, second, false)
	Eventually(t, "both to lead", func() bool { return firstLeads() && secondLeads() && observe(t, second).LockHeld })
	Check(t, SQL(secondURL, "DO $$ BEGIN ASSERT pg_try_advisory_xact_lock(lock_key('alerting')); END $$"))

	appendOne(t, first)
	appendOne(t, second)
	Equal(t, "the first's horizon, behind its open entry", horizonOf(t, first), store.AuditHorizon{Newest: 2, Settled: 0})
	Equal(t, "the second's", horizonOf(t, second), store.AuditHorizon{Newest: 1, Settled: 1})
}

func TestACandidateThatYieldsLeadsOnlyWhileNoOtherCan(t *testing.T) {
	t.Parallel()
	s := Store(t, Database(t))
	yielderLeads, _ := campaign(t, s, true)
	Eventually(t, "it to lead alone", yielderLeads)
	otherLeads, stopOther := campaign(t, s, false)
	Eventually(t, "it to yield", func() bool { return otherLeads() && !yielderLeads() })
	stopOther()
	Eventually(t, "it to lead again", yielderLeads)
}

func TestAProcessThatCannotWriteDoesNotLead(t *testing.T) {
	t.Parallel()
	url := Database(t)
	ordinary := asOrdinaryUser(t, url)
	withoutRights := Store(t, ordinary)
	Check(t, SQL(ordinary, "REVOKE INSERT ON history_heads FROM CURRENT_USER"))
	for _, s := range []*store.Store{withoutRights, Store(t, url+"&default_transaction_read_only=on")} {
		err := s.Lead(t.Context(), store.Candidate{Cluster: "c", Timeout: time.Minute}, func(context.Context) { t.Error("it leads") })
		Equal(t, "the cause", err, store.ErrCannotWrite)
	}
}

func TestOnlyAPoolerInSessionModeIsAccepted(t *testing.T) {
	t.Parallel()
	url := Database(t)
	for _, settings := range [][]string{
		{"pool_mode = transaction"}, {"pool_mode = statement"}, {"pool_mode = transaction", "server_round_robin = 1"},
	} {
		pooled := PgBouncer(t, url, settings...)
		for warm := range 3 { // the pooler has more and more idle sessions to choose among
			_, err := store.Open(t.Context(), pooled)
			Equal(t, fmt.Sprint(settings, warm, err), errors.Is(err, store.ErrTransactionPooler), true)
			var busy sync.WaitGroup
			for range warm + 2 {
				busy.Go(func() { _ = SQL(pooled, "SELECT pg_sleep(0.05)") })
			}
			busy.Wait()
		}
	}
	s := Store(t, PgBouncer(t, url, "pool_mode = session"))
	leads, stop := campaign(t, s, false)
	Eventually(t, "a leader", func() bool { return leads() && observe(t, s).LockHeld })
	stop()
	Eventually(t, "the pooler to give up the lock", func() bool { return !observe(t, s).LockHeld })
}
