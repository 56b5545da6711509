package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"tidemark/internal/monitor"
	"tidemark/internal/sources"
	. "tidemark/internal/testenv"
	"tidemark/kafka"
)

func BenchmarkApache2k(b *testing.B)  { targets(b, apache(b), 2000) }
func BenchmarkApache20k(b *testing.B) { targets(b, apache(b), 20_000) }
func BenchmarkKfake2k(b *testing.B)   { targets(b, fake(b), 2000) }
func BenchmarkKfake20k(b *testing.B)  { targets(b, fake(b), 20_000) }

// targets measures Tidemark beside its peers.
func targets(b *testing.B, c *Cluster, groups int) {
	lag := seed(b, c, groups)
	s := serve(b, c, Database(b))
	file := filepath.Join(b.TempDir(), "all.csv")
	Check(b, os.WriteFile(file, []byte(s.run(b, "reset --all-groups --all-topics --to-current --export")), 0o600))
	s.stop()
	joinLive(b, c)

	measureReads(b, c, lag)
	s = serve(b, c, Database(b), "--interval", "10s", "--snapshot-every", "1h")
	b.Run("read", func(b *testing.B) { measureTimedRead(b, c, s, lag) })
	measureScrapes(b, s, lag)
	s.stop()
	s = serve(b, c, Database(b))
	b.Run("list", func(b *testing.B) { measureList(b, s) })
	measureMoves(b, c, s, file, lag)
}

func cpu() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail for this process
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func lagByKadm(b *testing.B, c *Cluster) (total int64) {
	lags, err := c.Admin.Lag(b.Context())
	Check(b, err)
	for _, group := range lags {
		total += group.Lag.Total()
	}
	return total
}

func measureReads(b *testing.B, c *Cluster, lag int64) {
	client := kafka.NewClient(kafka.Config{Brokers: c.Brokers})
	defer client.Close()
	m := monitor.New(sources.Reader{Kafka: client}, &monitor.Archive{Store: Store(b, Database(b)), Interval: time.Hour})
	ours := contender{"our", func(b *testing.B) {
		m.Read(b.Context())
		Equal(b, "the lag", m.View().Lag, lag)
	}}
	theirs := contender{"kadm", func(b *testing.B) { Equal(b, "the lag", lagByKadm(b, c), lag) }}
	for until := time.Now().Add(15 * time.Second); c.Fake == nil && time.Now().Before(until); { // for the brokers' compilers
		ours.work(b)
		theirs.work(b)
	}
	b.Run("read's CPU", func(b *testing.B) {
		for _, c := range []contender{ours, theirs} {
			before := cpu()
			for range runs {
				c.work(b)
			}
			report(b, float64((cpu()-before).Milliseconds())/runs, c.name+"-cpu-ms")
		}
	})
	race(b, "read beside Kafka's tool", 3, beside(c, ours, func(b *testing.B) {
		if out, ended := kafkaTool(b, c, "--describe --all-groups"); ended {
			Equal(b, "the lag", sumOf(out, "", 5), lag)
		}
	})...)
}

// measureTimedRead takes the time of the server's own reads, ten seconds apart, and runs kadm midway between them.
func measureTimedRead(b *testing.B, c *Cluster, s *server, lag int64) {
	var ours, theirs []float64
	var readAt float64
	for len(ours) < 2*runs {
		metrics := s.read(b, "/metrics")
		at := figure(b, metrics, `tidemark_read_timestamp_seconds\S+`)
		if at == readAt {
			b.Fatal("the server has missed a read")
		}
		readAt, ours = at, append(ours, 1000*figure(b, metrics, `tidemark_read_duration_seconds\S+`))
		sleepUntil := func(after time.Duration) { time.Sleep(time.Until(time.UnixMilli(int64(1000 * at)).Add(after))) }
		sleepUntil(5 * time.Second)
		theirs = append(theirs, timed(b, func(b *testing.B) { Equal(b, "the lag", lagByKadm(b, c), lag) }))
		sleepUntil(13 * time.Second)
	}
	ourMedian, theirMedian := quantile(ours[1:], 0.5), quantile(theirs[1:], 0.5)
	report(b, ourMedian, "our-ms")
	report(b, theirMedian, "kadm-ms")
	report(b, theirMedian/ourMedian, "kadm-ratio")
}

// beside adds Kafka's tool as a contender, except on kfake, whose answers it fails on.
func beside(c *Cluster, ours contender, tool func(*testing.B)) []contender {
	if c.Fake != nil {
		return []contender{ours}
	}
	return []contender{ours, {"tool", tool}}
}

// sumOf adds up one column of the lines that start with a prefix. A column below 0 counts from the end.
func sumOf(text []byte, prefix string, column int) (sum int64) {
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte(prefix)) {
			if fields := bytes.Fields(line); len(fields) > max(column, 0) {
				value, _ := strconv.ParseFloat(string(fields[(column+len(fields))%len(fields)]), 64)
				sum += int64(value)
			}
		}
	}
	return sum
}

// kafkaTool runs kafka-consumer-groups.sh as people do: in a JVM of its own.
// It is stopped after two minutes, which makes its ratio a floor.
func kafkaTool(b *testing.B, c *Cluster, line string) (out []byte, ended bool) {
	ctx, cancel := context.WithTimeout(b.Context(), 2*time.Minute)
	defer cancel()
	out, err := Java(ctx, append([]string{
		allCompilers, "-Xmx4g", "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
		"--bootstrap-server", c.Brokers[0], "--timeout", "120000",
	}, strings.Fields(line)...)...).CombinedOutput()
	if ctx.Err() != nil {
		b.Log("Kafka's tool was stopped")
		return nil, false
	}
	if i := bytes.Index(out, []byte("Error:")); err != nil || i >= 0 {
		b.Fatalf("Kafka's tool failed: %v %.300s", err, out[max(i, 0):])
	}
	return out, true
}

// measureScrapes scrapes each side every ten seconds, as Prometheus might, and takes the memory that each holds.
func measureScrapes(b *testing.B, s *server, lag int64) {
	type side struct {
		*server
		name, path    string
		times, memory []float64
	}
	sides := []*side{{server: s, name: "our", path: "/metrics"}}
	if exporter() != "" {
		sides = append(sides, &side{server: &server{url: exporter()}, name: "exporter"})
		Eventually(b, "the exporter", func() bool { return sides[1].fetch(b, "", io.Discard) == nil })
	}
	b.Run("scrape", func(b *testing.B) {
		var body bytes.Buffer
		for turn := range runs + 2 {
			next := time.Now().Add(10 * time.Second)
			for _, side := range sides {
				body.Reset()
				took := timed(b, func(b *testing.B) { Check(b, side.fetch(b, side.path, &body)) })
				Equal(b, side.name+" lag", sumOf(body.Bytes(), "kafka_consumergroup_lag{", -1)+sumOf(
					body.Bytes(), "kminion_kafka_consumer_group_topic_partition_lag{", -1,
				), lag)
				if turn < 2 {
					continue
				}
				side.times = append(side.times, took)
				if side.pid == 0 {
					side.memory = append(side.memory, figure(b, body.Bytes(), "process_resident_memory_bytes")/(1<<20))
				}
			}
			for ; time.Now().Before(next); time.Sleep(time.Second / 4) {
				if turn >= 2 {
					sides[0].memory = append(sides[0].memory, s.resident(b))
				}
			}
		}
		report(b, quantile(sides[0].memory, 1), "our-peak-MiB")
		for i, side := range sides {
			report(b, quantile(side.times, 0.5), side.name+"-ms")
			report(b, quantile(side.memory, 0.5), side.name+"-MiB")
			if i > 0 {
				report(b, quantile(side.times, 0.5)/quantile(sides[0].times, 0.5), "time-ratio")
				report(b, quantile(side.memory, 0.5)/quantile(sides[0].memory, 0.5), "memory-ratio")
			}
		}
	})
}

// measureList has 20 readers ask for the group list as fast as they can, for long enough to meet the server's collections.
// Some of their filters match nothing.
func measureList(b *testing.B, s *server) {
	const readers = 20
	timesOf, errs, until := make([][]float64, readers), make([]error, readers), time.Now().Add(15*time.Second)
	var wg sync.WaitGroup
	for r := range readers {
		wg.Go(func() {
			for i := 0; time.Now().Before(until) && errs[r] == nil; i++ {
				path := fmt.Sprintf("/?q=topic-%03d&sort=%s", i%22, []string{"lag", "name", "status"}[i%3])
				timesOf[r] = append(timesOf[r], timed(b, func(b *testing.B) { errs[r] = s.fetch(b, path, io.Discard) }))
			}
		})
	}
	wg.Wait()
	Check(b, errors.Join(errs...))
	times := slices.Concat(timesOf...)
	report(b, quantile(times, 0.5), "p50-ms")
	report(b, quantile(times, 0.99), "p99-ms")
}

func measureMoves(b *testing.B, c *Cluster, s *server, file string, lag int64) {
	const wide = 1000
	line, turn := "--group wide --execute", 0
	for n := range wide / partitions {
		line += " --topic " + topicName(n)
	}
	s.run(b, "reset --create-group --to-latest "+line)
	// Each run really moves every partition. They go back, since repeated moves forward by Kafka's tool look like a consumer's commits.
	move := func(run func(b *testing.B, line string)) func(*testing.B) {
		return func(b *testing.B) {
			turn++
			to := records - 1 - turn%records
			run(b, fmt.Sprint(line, " --to-offset ", to))
			var sum int64
			for _, commit := range c.Fetched("wide").Sorted() {
				sum += commit.At
			}
			Equal(b, "the commits", sum, int64(wide*to))
		}
	}
	ours := func(b *testing.B, line string) { s.run(b, "reset "+line) }
	theirs := func(b *testing.B, line string) { kafkaTool(b, c, "--reset-offsets "+line) }
	race(b, "move 1000", runs, beside(c, contender{"our", move(ours)}, move(theirs))...)
	s.run(b, "reset --to-latest "+line)

	restore := "--all-groups --execute --from-file " + file
	s.run(b, "reset --all-groups --all-topics --to-latest --skip-unmovable --execute")
	Equal(b, "the lag before the restore", lagByKadm(b, c), 0)
	ours(b, restore)
	Equal(b, "the lag after it", lagByKadm(b, c), lag)
	race(b, "restore all", 3, beside(c, contender{
		"our", func(b *testing.B) { ours(b, restore) },
	}, func(b *testing.B) { theirs(b, restore) })...)
	Equal(b, "the lag in the end", lagByKadm(b, c), lag)
}
