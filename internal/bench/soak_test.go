package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "tidemark/internal/testenv"
)

// BenchmarkSoak holds 100 browsers that refresh every two seconds, and two searches after another, for 15 minutes or for SOAK.
// It fails on any error, or if the process ends up holding more than it did once it was warm.
func BenchmarkSoak(b *testing.B) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK"), "15m"))
	Check(b, err)
	c := apache(b)
	seed(b, c, 2000)
	seedScan(b, c)
	joinLive(b, c)
	s := serve(b, c, Database(b), "--interval", "10s")
	ctx, cancel := context.WithTimeout(b.Context(), length)
	defer cancel()
	var browsers sync.WaitGroup
	var requests atomic.Int64
	repeat := func(path string, every time.Duration) {
		for tick := time.Tick(every); ctx.Err() == nil; <-tick {
			if err := s.fetch(b, path, io.Discard); err != nil {
				b.Error(err)
				cancel()
			}
			requests.Add(1)
		}
	}
	for n := range 100 {
		path := []string{
			"/", "/?q=topic-01&sort=lag", fmt.Sprintf("/group?name=group-%05d", n), fmt.Sprintf("/group?name=live-%03d", n), "/topics",
		}[n%5]
		browsers.Go(func() { time.Sleep(time.Duration(n) * 20 * time.Millisecond); repeat(path, 2*time.Second) })
	}
	for _, search := range []string{"q=" + needle, "mode=regex&q=cust-00001[0-9]"} {
		browsers.Go(func() { repeat("/api/v1/records/search?topic=scan&"+search, 10*time.Second) })
	}
	samples := map[string][]float64{}
	for tick := time.Tick(length / 120); ctx.Err() == nil; <-tick {
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.pid))
		Check(b, err)
		for name, value := range map[string]float64{
			"MiB": s.resident(b), "goroutines": figure(b, s.read(b, "/metrics"), "go_goroutines"), "connections": float64(len(open)),
		} {
			samples[name] = append(samples[name], value)
		}
	}
	browsers.Wait()
	report(b, float64(requests.Load()), "requests")
	for name, values := range samples {
		quarters := slices.Collect(slices.Chunk(values, (len(values)+3)/4))
		warm, last := quantile(quarters[1], 0.5), quantile(quarters[3], 0.5)
		report(b, warm, name+"-warm")
		report(b, last, name+"-last")
		if last > 1.25*warm {
			b.Errorf("%s rose from %.0f to %.0f", name, warm, last)
		}
	}
}
