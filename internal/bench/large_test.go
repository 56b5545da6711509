package bench

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "tidemark/internal/testenv"
)

// BenchmarkLarge times each page, call and command on a million commits, a group with 10,000 partitions and a million audit entries.
func BenchmarkLarge(b *testing.B) {
	c, database := Fake(b), Database(b)
	seed(b, c, 20_000)
	c.CreateTopic("wide", 10_000, 1, nil)
	c.Produce("wide", 10_000, 0, 2)
	c.Commit("wide", "wide", make([]int64, 10_000)...)
	s := serve(b, c, database)
	Check(b, SQL(database, `INSERT INTO audit (time, cluster, actor, action, subject, reason, detail, groups, row_count)
		SELECT now() - (1e6 - n) * interval '7 s', 'default', 'person-' || n % 50,
			CASE WHEN n % 1000 = 0 THEN 'outside.rewind' ELSE 'plan.applied' END,
			'Move to the earliest offsets', '', '', ARRAY['group-' || lpad((n % 20000)::text, 5, '0')], 0
		FROM generate_series(1, 1e6::int) n;
		ANALYZE`))
	s.run(b, "snapshots take")
	s.run(b, "reset --all-groups --all-topics --shift-by -1 --execute")
	s.run(b, "snapshots take")
	s.run(b, "reset --group wide --all-topics --to-latest")
	files := map[string]string{}
	for _, format := range []string{"csv", "json"} {
		files[format] = filepath.Join(b.TempDir(), "all."+format)
		Check(b, os.WriteFile(files[format], []byte(s.run(b, "snapshots export 1 --format "+format)), 0o600))
	}
	month := time.Now().AddDate(0, -1, 0).Format(time.DateOnly)
	for _, path := range []string{
		"/", "/?q=00007", "/lag.csv", "/group?name=group-00007", "/group?name=wide&sort=lag",
		"/group/chart?name=wide", "/move?group=wide", "/gone",
		"/topics", "/topic?name=wide", "/topic?name=topic-0007", "/log?topic=topic-0007", "/log?topic=wide",
		"/plans", "/plans?group=group-00007", "/plans/1?page=5000", "/plans/1?q=group-00007",
		"/plans/2", "/plans/2/records?revision=1", "/plans/1/export",
		"/snapshots", "/snapshots/1?page=5000", "/snapshots/1/edit", "/snapshots/1/restore",
		"/snapshots/1/compare", "/snapshots/1/compare?with=2",
		"/audit", "/audit?group=group-00007&exact=1", "/audit?group=00007",
		"/audit?group=group-1", "/audit?group=group", "/audit?group=nothing",
		"/audit?actor=person-7", "/audit?actor=nobody", "/audit?until=" + month, "/audit.csv?group=group-00007", "/alerts",
		"/api/v1/groups", "/api/v1/group?name=wide", "/api/v1/topics", "/api/v1/plans/1",
		"/api/v1/snapshots/1", "/api/v1/audit", "/metrics",
	} {
		each(b, "get "+strings.ReplaceAll(path, "/", "."), func(b *testing.B) { s.get(b, path) })
	}
	for _, line := range []string{
		"groups list", "groups list --json", "groups describe wide", "topics list", "audit", "audit --events",
		"plans list", "plans show 1", "plans show 1 --json",
		"reset --group group-00007 --all-topics --by-duration 2h --execute", "reset --group wide --all-topics --by-duration 2h --execute",
		"snapshots take --group wide", "snapshots take", "snapshots show 1", "snapshots export 1", "snapshots export 1 --format csv",
		"snapshots import $csv", "snapshots import $json",
	} {
		b.Run(line, func(b *testing.B) { s.measure(b, os.Expand(line, func(format string) string { return files[format] })) })
	}
	b.Run("snapshots restore", func(b *testing.B) { s.measure(b, "snapshots restore 1 --execute", "snapshots restore 2 --execute") })
	b.Run("queued plan", func(b *testing.B) {
		var times []float64
		for n := range 20 {
			member := c.Member("group-00003", "topic-0006")
			s.run(b, fmt.Sprint("reset --group group-00003 --topic topic-0006:0 --execute --when-stopped --no-wait --to-offset ", n%2))
			member.LeaveGroup()
			times = append(times, timed(b, func(b *testing.B) {
				Eventually(b, "the plan", func() bool {
					return strings.Contains(string(s.read(b, "/api/v1/plans?limit=1")), `"state":"applied"`)
				})
			}))
			member.Close()
		}
		report(b, quantile(times, 1), "slowest-ms")
	})
}

// measure runs a command three times, after once to warm up. It reports the medians of its time and of the processor time
// that it and the server take, and the most memory that the command has held. Several lines take turns.
func (s *server) measure(b *testing.B, lines ...string) {
	var times, commandCPU, serverCPU, peaks []float64
	for turn := range 4 {
		line := lines[turn%len(lines)]
		var said strings.Builder
		cmd := Tidemark(b, append(strings.Fields(line), "--url", s.url, "--token", token)...)
		cmd.Stdout, cmd.Stderr = io.Discard, &said
		before := s.cpu(b)
		times = append(times, timed(b, func(b *testing.B) {
			Check(b, cmd.Start())
			peak := make(chan float64)
			go func() { peak <- peakMemory(cmd.Process.Pid) }()
			if err := cmd.Wait(); err != nil {
				b.Fatalf("%s: %v: %s", line, err, &said)
			}
			peaks = append(peaks, <-peak)
		}))
		commandCPU = append(commandCPU, float64((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Milliseconds()))
		serverCPU = append(serverCPU, float64((s.cpu(b) - before).Milliseconds()))
	}
	report(b, quantile(times[1:], 0.5), "our-ms")
	report(b, quantile(commandCPU[1:], 0.5), "command-cpu-ms")
	report(b, quantile(serverCPU[1:], 0.5), "server-cpu-ms")
	report(b, slices.Max(peaks), "command-peak-MiB")
}

// peakMemory follows a process to its end, and returns the most MiB that were resident. The figure that wait gives would not do:
// it counts the memory of the benchmark, which the process shares until it has called exec.
func peakMemory(pid int) (mib float64) {
	for highWater := regexp.MustCompile(`VmHWM:\s+(\d+)`); ; time.Sleep(2 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		match := highWater.FindSubmatch(status)
		if match == nil {
			return mib
		}
		kib, _ := strconv.ParseFloat(string(match[1]), 64)
		mib = kib / 1024
	}
}
