package bench

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "tidemark/internal/testenv"
)

// BenchmarkFar restores a million commits through a proxy that adds 50 ms to each round trip, and on loopback.
func BenchmarkFar(b *testing.B) {
	c := apache(b)
	lag := seed(b, c, 20_000)
	proxy := (&Proxy{Delay: 50 * time.Millisecond}).Start(b, c.Brokers)
	file := filepath.Join(b.TempDir(), "all.csv")
	for _, way := range []struct{ name, broker string }{{"loopback", c.Brokers[0]}, {"far", proxy.Brokers[0]}} {
		s := serveWith(b, Database(b), "--brokers", way.broker)
		Check(b, os.WriteFile(file, []byte(s.run(b, "reset --all-groups --all-topics --to-current --export")), 0o600))
		s.run(b, "reset --all-groups --all-topics --to-latest --execute")
		Equal(b, "the lag before the restore", lagByKadm(b, c), 0)
		report(b, timed(b, func(b *testing.B) { s.run(b, "reset --all-groups --execute --from-file "+file) }), way.name+"-ms")
		Equal(b, "the lag after it", lagByKadm(b, c), lag)
		s.stop()
	}
}
