package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Tiered is one broker whose tiered storage is a folder, and as slow as a test wants.
type Tiered struct {
	*Cluster
	folder string
}

const tieredSettings = `
remote.log.storage.system.enable=true
remote.log.storage.manager.class.name=FileStorage
remote.log.metadata.manager.listener.name=PLAINTEXT
rlmm.config.remote.log.metadata.topic.replication.factor=1
rlmm.config.remote.log.metadata.topic.min.isr=1
rlmm.config.remote.log.metadata.topic.num.partitions=1
remote.log.manager.task.interval.ms=500
log.retention.check.interval.ms=500
log.initial.task.delay.ms=500
`

// OwnTiered starts a broker with tiered storage for one test. It skips the test unless make tiered runs it.
func OwnTiered(t testing.TB) *Tiered {
	t.Helper()
	if os.Getenv("TIDEMARK_TIERED") == "" {
		t.Skip("make tiered runs this")
	}
	SinceKafka(t, "3.6")
	needApache(t)
	folder := t.TempDir()
	plugin := installClient(t, "remote-storage", []string{"javac", "-cp", filepath.Join(jarDir(KafkaVersion()), "*"), "FileStorage.java"})
	apache := OwnApache(t, Layout{
		Ports: []int{0}, Settings: tieredSettings, Plugins: []string{plugin}, JavaFlags: []string{"-Dremote.storage.folder=" + folder},
	})
	return &Tiered{Connect(t, apache.Brokers), folder}
}

// TieredTopic creates a topic of one partition that keeps only its active segment on the broker.
// A record that is dated two seconds after the first of a segment starts another.
func (c *Tiered) TieredTopic() string {
	c.t.Helper()
	topic := Name("tiered")
	c.CreateTopic(topic, 1, 1, map[string]*string{
		"remote.storage.enable": new("true"), "local.retention.bytes": new("1"), "retention.ms": new("-1"), "segment.ms": new("2000"),
	})
	return topic
}

// Offload writes the record "local" to a topic from TieredTopic, and waits until all before it are only in remote storage.
func (c *Tiered) Offload(topic string) {
	c.t.Helper()
	last := &kgo.Record{Topic: topic, Value: []byte("local"), Timestamp: time.Now().Add(time.Minute)}
	Check(c.t, c.Client.ProduceSync(c.t.Context(), last).FirstErr())
	Eventually(c.t, "the local segments to go", func() bool {
		starts, err := c.Admin.ListLocalLogStartOffsets(c.t.Context(), topic)
		return err == nil && starts[topic][0].Offset >= last.Offset
	})
}

// Delay makes each read of a topic's remote segments take some time.
func (c *Tiered) Delay(topic string, delay time.Duration) {
	c.setDelay(topic, fmt.Sprint(delay.Milliseconds()))
}

// DelayFirst is Delay for storage with a cache: a segment is quick once its first read would have ended.
func (c *Tiered) DelayFirst(topic string, delay time.Duration) {
	c.setDelay(topic, fmt.Sprint(delay.Milliseconds(), " cached"))
}

func (c *Tiered) setDelay(topic, setting string) {
	path := filepath.Join(c.folder, topic+".delay")
	Check(c.t, os.WriteFile(path+".new", []byte(setting), 0o600))
	Check(c.t, os.Rename(path+".new", path))
	c.t.Cleanup(func() { _ = os.Remove(path) })
}

// RemoteReads returns how often the broker has read one of a topic's segments from remote storage.
func (c *Tiered) RemoteReads(topic string) int {
	reads, _ := os.ReadFile(filepath.Join(c.folder, topic+".reads")) // there is none before the first
	return len(reads)
}

// For returns the same broker for a subtest.
func (c *Tiered) For(t testing.TB) *Tiered {
	t.Helper()
	return &Tiered{Connect(t, c.Brokers), c.folder}
}
