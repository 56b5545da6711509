// Package bench times Tidemark and its peers on a large workload. It holds only benchmarks.
package bench
