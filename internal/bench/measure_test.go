package bench

import (
	"slices"
	"testing"
	"time"
)

const runs = 5

// contender does a task once, and checks its answer.
type contender struct {
	name string
	work func(*testing.B)
}

func timed(b *testing.B, work func(*testing.B)) float64 {
	began := time.Now()
	work(b)
	return float64(time.Since(began).Microseconds()) / 1000
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1)+0.5)]
}

func report(b *testing.B, value float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
}

// race has contenders take turns, after a turn each to warm up. It reports their medians, in milliseconds, and how many times faster
// than each of the others the first is. One that took over ten seconds runs no more.
func race(b *testing.B, name string, turns int, contenders ...contender) {
	b.Run(name, func(b *testing.B) {
		times, medians := make([][]float64, len(contenders)), make([]float64, len(contenders))
		for turn := range turns + 1 {
			for i, c := range contenders {
				if turn > 0 && times[i][0] > 10_000 {
					continue
				}
				if turn == 1 {
					times[i] = nil
				}
				times[i] = append(times[i], timed(b, c.work))
			}
		}
		for i, c := range contenders {
			medians[i] = quantile(times[i], 0.5)
			report(b, medians[i], c.name+"-ms")
			if i > 0 {
				report(b, medians[i]/medians[0], c.name+"-ratio")
			}
		}
	})
}

// each times a task that has no peer.
func each(b *testing.B, name string, work func(*testing.B)) { race(b, name, 3, contender{"our", work}) }
