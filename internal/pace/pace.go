// Package pace holds the two ways of pacing work that every layer needs.
package pace

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// Sleep waits, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// OnEachCore does some work for each index below n, sharing the indexes out among the cores.
func OnEachCore(n int, work func(i int)) {
	var wg sync.WaitGroup
	for core, cores := 0, min(runtime.GOMAXPROCS(0), n); core < cores; core++ {
		wg.Go(func() {
			for i := n * core / cores; i < n*(core+1)/cores; i++ {
				work(i)
			}
		})
	}
	wg.Wait()
}
