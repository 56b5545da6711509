package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"tidemark/offsets"
)

const (
	diskUsageMaxAge  = 30 * time.Second
	diskUsageTimeout = 5 * time.Second
)

var errLogDirsDenied = errors.New("no permission to describe the cluster (CLUSTER_AUTHORIZATION_FAILED)")

// diskUsageCache keeps the last measurement, since a broker looks at every log for one, and an open page asks every few seconds.
type diskUsageCache struct {
	sync.Mutex
	at       time.Time
	topicIDs map[string]string
	usage    map[string]offsets.DiskUsage
}

// DiskUsage returns what each of a cluster's topics takes on the brokers' disks. The answer is shared, and must not be changed.
// It may be half a minute old, unless the topics have changed.
func (c *Client) DiskUsage(ctx context.Context, topics map[string]*offsets.Topic) map[string]offsets.DiskUsage {
	ids := make(map[string]string, len(topics))
	for name, topic := range topics {
		ids[name] = topic.ID
	}
	cache := &c.diskUsage
	cache.Lock()
	defer cache.Unlock()
	if time.Since(cache.at) < diskUsageMaxAge && maps.Equal(ids, cache.topicIDs) {
		return cache.usage
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), diskUsageTimeout) // others wait for this answer too
	defer cancel()
	brokers := c.describeLogDirs(ctx)
	cache.at, cache.topicIDs, cache.usage = time.Now(), ids, make(map[string]offsets.DiskUsage, len(topics))
	for name, topic := range topics {
		cache.usage[name] = usageOf(topic, brokers)
	}
	return cache.usage
}

// logSizes is the bytes of each log that one broker holds.
type logSizes struct {
	bytes map[offsets.Partition]int64
	err   error
}

// describeLogDirs asks every broker, and returns the answers by broker id.
func (c *Client) describeLogDirs(ctx context.Context) map[int32]*logSizes {
	c.routes.mu.RLock()
	addrs := maps.Clone(c.routes.addrs)
	c.routes.mu.RUnlock()
	brokers := make(map[int32]*logSizes, len(addrs))
	var wg sync.WaitGroup
	for id, addr := range addrs {
		sizes := &logSizes{}
		brokers[id] = sizes
		wg.Go(func() {
			response, err := call(ctx, c.pool, addr, func(b *conn) (*sarama.DescribeLogDirsResponse, error) {
				return b.DescribeLogDirs(&sarama.DescribeLogDirsRequest{Version: 4})
			})
			if err != nil {
				sizes.err = explainedError{err}
				return
			}
			*sizes = sizesIn(response)
		})
	}
	wg.Wait()
	return brokers
}

func sizesIn(response *sarama.DescribeLogDirsResponse) logSizes {
	switch code := response.ErrorCode; {
	// Before version 3, a refusal is an answer with no directories.
	case code == sarama.ErrClusterAuthorizationFailed, code == sarama.ErrNoError && len(response.LogDirs) == 0:
		return logSizes{err: errLogDirsDenied}
	case code != sarama.ErrNoError:
		return logSizes{err: explainedError{code}}
	}
	bytes := map[offsets.Partition]int64{}
	for _, dir := range response.LogDirs {
		for _, topic := range dir.Topics {
			for _, p := range topic.Partitions {
				bytes[offsets.Partition{Topic: topic.Topic, ID: p.PartitionID}] += p.Size // twice while it moves between directories
			}
		}
	}
	return logSizes{bytes: bytes}
}

// usageOf sums up a topic's replicas. Without one of them, the size is unknown.
func usageOf(topic *offsets.Topic, brokers map[int32]*logSizes) offsets.DiskUsage {
	if topic.Err != nil {
		return offsets.DiskUsage{Err: topic.Err}
	}
	var total int64
	for i, placement := range topic.Placements {
		for _, id := range placement.Replicas {
			broker := brokers[id]
			if broker == nil {
				return offsets.DiskUsage{Err: fmt.Errorf("broker %d is offline", id)}
			}
			if broker.err != nil {
				return offsets.DiskUsage{Err: broker.err}
			}
			bytes, found := broker.bytes[topic.Logs[i].Partition]
			if !found {
				return offsets.DiskUsage{Err: fmt.Errorf("broker %d did not report its replica", id)}
			}
			total += bytes
		}
	}
	return offsets.DiskUsage{Bytes: offsets.Some(total)}
}
