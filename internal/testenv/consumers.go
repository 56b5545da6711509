package testenv

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Clients names the clients that Consume can run with what `make test` installs, on the brokers' release.
func Clients() []string {
	clients := []string{"java-eager", "java-cooperative", "java-static", "java-sync"}
	if !KafkaBefore("4.0") {
		clients = append(clients, "java-kip848", "java-kip848-sync")
	}
	return append(clients, "streams", "streams-eos", "librdkafka", "sarama", "franz-go")
}

// MoreClients names the clients that only `make clients` runs. Consume fetches what they need on first use.
func MoreClients() []string { return []string{"spring-kafka", "aiokafka", "kafkajs", "connect-sink"} }

// ConsumerOptions says how many members to run, and which records they cannot handle.
type ConsumerOptions struct {
	Members int // 0 means 1

	// BlockAt has the offset of a bad record, by partition. Two clients take it:
	//   - "java-sync" reports the record once. It commits up to the record, seeks back to it and polls again, for ever.
	//   - "java-hung" reports the record, and stays in its handler without polling until Unblock is called.
	BlockAt map[int32]int64
}

// Consumers are the members of one group: ordinary applications on their client's default timings,
// which start from the earliest offset where there is no commit, and report each record that they handle.
type Consumers struct {
	t            testing.TB
	brokers      []string
	group, topic string
	options      ConsumerOptions

	closers  []func() // each closes some members, and returns once they have ended
	unblock  func()
	stopOnce sync.Once

	mu       sync.Mutex
	offsets  map[int32][]int64
	err      error
	stopping bool
}

// Consume starts members of a group, which read a topic until Stop is called or the test ends. It does not wait for them to join.
// The client is one of Clients or MoreClients, or "java-hung", or "connect-worker", which reads no topic.
func (c *Cluster) Consume(client, group, topic string, options ConsumerOptions) *Consumers {
	c.t.Helper()
	canBlock := client == "java-sync" || client == "java-hung"
	if len(options.BlockAt) > 0 && !canBlock {
		c.t.Fatalf("%s does not take BlockAt", client)
	}
	options.Members = max(options.Members, 1)
	consumers := &Consumers{t: c.t, brokers: c.Brokers, group: group, topic: topic, options: options, offsets: map[int32][]int64{}}
	defer c.t.Cleanup(consumers.Stop) // registered last, so that the members end before their files are deleted
	consumers.start(client)
	return consumers
}

func (c *Consumers) start(client string) {
	c.t.Helper()
	switch client {
	case "java-eager", "java-cooperative", "java-static", "java-sync", "java-hung", "java-kip848", "java-kip848-sync",
		"streams", "streams-eos":
		c.startJava(client)
	case "librdkafka":
		c.eachMember(c.startKcat)
	case "sarama":
		c.eachMember(c.startSarama)
	case "franz-go":
		c.eachMember(c.startFranz)
	case "aiokafka":
		c.eachMember(c.startAiokafka)
	case "kafkajs":
		c.eachMember(c.startKafkaJS)
	case "spring-kafka":
		c.startSpring()
	case "connect-sink":
		c.startConnect()
	case "connect-worker":
		c.eachMember(c.startConnectWorker)
	default:
		c.t.Fatalf("there is no client %q", client)
	}
}

func (c *Consumers) eachMember(start func()) {
	c.t.Helper()
	for range c.options.Members {
		start()
	}
}

func (c *Consumers) bootstrap() string { return strings.Join(c.brokers, ",") }

// Offsets returns every offset that any member has handed to its application on a partition, in the order of arrival.
func (c *Consumers) Offsets(partition int32) []int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.offsets[partition])
}

// Err says why the first member ended, if one did before Stop. Nothing restarts a member.
func (c *Consumers) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Unblock lets each "java-hung" member leave its handler. It drops the rest of its batch without committing, and polls on.
// From then on every client handles the records of BlockAt like any other.
func (c *Consumers) Unblock() {
	if c.unblock != nil {
		c.unblock()
	}
}

// Stop closes the members normally, and waits until they have ended.
// Static members and Streams send no LeaveGroup, so they stay in the group until their sessions time out.
func (c *Consumers) Stop() {
	c.stopOnce.Do(func() {
		c.mu.Lock()
		c.stopping = true
		c.mu.Unlock()
		var closing sync.WaitGroup
		for _, closer := range c.closers {
			closing.Go(closer)
		}
		closing.Wait()
	})
}

func (c *Consumers) handled(partition int32, offset int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offsets[partition] = append(c.offsets[partition], offset)
}

func (c *Consumers) ended(why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil && !c.stopping {
		c.err = fmt.Errorf("a member of %s ended: %w", c.group, why)
	}
}

// report takes a line from a member in another process: "record PARTITION OFFSET", or "ended REASON". It ignores any other.
func (c *Consumers) report(line string) {
	var partition int32
	var offset int64
	if _, err := fmt.Sscanf(line, "record %d %d", &partition, &offset); err == nil {
		c.handled(partition, offset)
	}
	if why, found := strings.CutPrefix(line, "ended "); found {
		c.ended(errors.New(why))
	}
}
