package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	. "tidemark/internal/testenv"
)

const (
	busyGroups     = 2000
	commitEvery    = 5 * time.Second
	scrapeEvery    = 15 * time.Second
	newGroupEvery  = time.Hour / 2000
	busyWarmUp     = time.Minute
	busyMeasureFor = 2 * time.Minute
)

// BenchmarkBusy has every group commit all its partitions every five seconds, a tenth of them further on, while short-lived groups
// come and go. It measures what the server takes to keep up, beside Burrow if BURROW is the path of that program.
func BenchmarkBusy(b *testing.B) {
	c := apache(b)
	seed(b, c, busyGroups)
	for n := range topics { // so that the commits have room to advance
		c.Produce(topicName(n), partitions, records, 10*records)
	}
	sides := map[string]*server{"our": serve(b, c, Database(b), "--interval", "10s", "--snapshot-every", "1h")}
	if program := os.Getenv("BURROW"); program != "" {
		sides["burrow"] = serveBurrow(b, c, program)
	}
	ctx, stop := context.WithCancel(b.Context())
	var load errgroup.Group
	load.Go(func() error { return keepCommitting(ctx, c) })
	load.Go(func() error { return keepComingAndGoing(ctx, c) })

	scrapeFor(b, busyWarmUp, sides)
	before, began := map[string]time.Duration{}, time.Now()
	for name, s := range sides {
		before[name] = s.cpu(b)
	}
	memory := scrapeFor(b, busyMeasureFor, sides)
	for name, s := range sides {
		report(b, 100*float64(s.cpu(b)-before[name])/float64(time.Since(began)), name+"-%-of-a-core")
		report(b, quantile(memory[name], 0.5), name+"-MiB")
		report(b, quantile(memory[name], 1), name+"-peak-MiB")
	}
	metrics := sides["our"].read(b, "/metrics")
	Equal(b, "whether the log is followed", figure(b, metrics, `tidemark_commit_log_followed\S+`), 1)
	report(b, figure(b, metrics, `tidemark_commit_log_delay_seconds\S+`), "our-log-delay-s")
	if burrow := sides["burrow"]; burrow != nil {
		series := bytes.Count(burrow.read(b, "/metrics"), []byte("\nburrow_kafka_consumer_partition_lag{"))
		if series < busyGroups*2*partitions {
			b.Fatalf("Burrow knows only %d commits", series)
		}
	}
	stop()
	Check(b, load.Wait())
}

// keepCommitting spreads the groups' commits over each round.
func keepCommitting(ctx context.Context, c *Cluster) error {
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // It is to repeat.
	at := make([][2 * partitions]int64, busyGroups)
	var commits errgroup.Group
	commits.SetLimit(32)
	began := time.Now()
	for n := 0; ctx.Err() == nil; n++ {
		time.Sleep(time.Until(began.Add(time.Duration(n) * commitEvery / busyGroups)))
		g := n % busyGroups
		var next kadm.Offsets
		for i := range at[g] {
			if random.IntN(10) == 0 {
				at[g][i]++
			}
			next.AddOffset(topicName(2*g+i/partitions), int32(i%partitions), records+at[g][i], 0)
		}
		commits.Go(func() error {
			return c.Admin.CommitAllOffsets(context.WithoutCancel(ctx), fmt.Sprintf("group-%05d", g), next)
		})
	}
	return commits.Wait()
}

// keepComingAndGoing starts a group now and then, and deletes it half a minute later.
func keepComingAndGoing(ctx context.Context, c *Cluster) error {
	const alive = int(30 * time.Second / newGroupEvery)
	whole := context.WithoutCancel(ctx)
	for n := 0; ctx.Err() == nil; n++ {
		var at kadm.Offsets
		for id := range int32(partitions) {
			at.AddOffset(topicName(n), id, records, 0)
		}
		if err := c.Admin.CommitAllOffsets(whole, fmt.Sprint("job-", n), at); err != nil {
			return err
		}
		if n >= alive {
			if _, err := c.Admin.DeleteGroup(whole, fmt.Sprint("job-", n-alive)); err != nil {
				return err
			}
		}
		time.Sleep(newGroupEvery)
	}
	return nil
}

// scrapeFor scrapes some servers as Prometheus would, and returns samples of the memory that each holds.
func scrapeFor(b *testing.B, period time.Duration, sides map[string]*server) map[string][]float64 {
	memory := map[string][]float64{}
	for end := time.Now().Add(period); time.Now().Before(end); {
		next := time.Now().Add(scrapeEvery)
		for _, s := range sides {
			s.get(b, "/metrics")
		}
		for ; time.Now().Before(next); time.Sleep(time.Second / 2) {
			for name, s := range sides {
				memory[name] = append(memory[name], s.resident(b))
			}
		}
	}
	return memory
}

// serveBurrow starts Burrow on its defaults.
func serveBurrow(b *testing.B, c *Cluster, program string) *server {
	dir, addr := b.TempDir(), FreeAddr(b)
	settings := fmt.Sprintf(`
[client-profile.bench]
kafka-version = "3.6.0"
[cluster.bench]
class-name = "kafka"
client-profile = "bench"
servers = [%[1]q]
[consumer.bench]
class-name = "kafka"
client-profile = "bench"
cluster = "bench"
servers = [%[1]q]
[httpserver.bench]
address = %[2]q
`, c.Brokers[0], addr)
	Check(b, os.WriteFile(filepath.Join(dir, "burrow.toml"), []byte(settings), 0o600))
	cmd := exec.CommandContext(context.WithoutCancel(b.Context()), program, "-config-dir", dir)
	cmd.Dir = dir
	DieWithParent(cmd)
	s := &server{url: "http://" + addr, stop: Serve(b, cmd, addr)}
	s.pid = cmd.Process.Pid
	Eventually(b, "Burrow", func() bool { return s.fetch(b, "/metrics", io.Discard) == nil })
	return s
}
