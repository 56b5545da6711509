package offsets

import (
	"time"

	"golang.org/x/sync/errgroup"
)

// PartitionTime asks for the first record of a partition that is not older than a timestamp, in milliseconds.
type PartitionTime struct {
	Partition
	Timestamp int64
}

// parallelLookups is how many rounds of LookUpEach are under way at once.
const parallelLookups = 8

// LookUpEach answers some questions, which may repeat, by concurrent calls of lookUp.
// A ListOffsets request takes one time for each partition, so several times on one partition take as many rounds.
func LookUpEach(questions []PartitionTime, lookUp func(map[Partition]time.Time) map[Partition]TimeOffset) map[PartitionTime]TimeOffset {
	var rounds []map[Partition]time.Time
	roundOf, timesOf := map[PartitionTime]int{}, map[Partition]int{}
	for _, q := range questions {
		if _, asked := roundOf[q]; asked {
			continue
		}
		round := timesOf[q.Partition]
		if round == len(rounds) {
			rounds = append(rounds, map[Partition]time.Time{})
		}
		rounds[round][q.Partition], roundOf[q] = time.UnixMilli(q.Timestamp), round
		timesOf[q.Partition]++
	}
	answers := make([]map[Partition]TimeOffset, len(rounds))
	var lookups errgroup.Group
	lookups.SetLimit(parallelLookups)
	for i, times := range rounds {
		lookups.Go(func() error {
			answers[i] = lookUp(times)
			return nil
		})
	}
	_ = lookups.Wait() // each answer has its own error
	found := make(map[PartitionTime]TimeOffset, len(roundOf))
	for q, round := range roundOf {
		found[q] = answers[round][q.Partition]
	}
	return found
}
