package testenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// MirrorMaker's REST server is off unless dedicated.mode.enable.internal.rest is set.
const mirrorMakerSettings = `clusters=east,west
east.bootstrap.servers=%s
west.bootstrap.servers=%s
east->west.enabled=true
east->west.topics=%s
emit.heartbeats.enabled=false
emit.checkpoints.interval.seconds=1
refresh.groups.interval.seconds=1
sync.topic.acls.enabled=false
offset.lag.max=10
replication.factor=1
checkpoints.topic.replication.factor=1
offset-syncs.topic.replication.factor=1
heartbeats.topic.replication.factor=1
offset.storage.replication.factor=1
offset.storage.partitions=1
status.storage.replication.factor=1
status.storage.partitions=1
config.storage.replication.factor=1
east.plugin.discovery=service_load
west.plugin.discovery=service_load
`

// MirrorMaker has MirrorMaker 2 copy a topic from east to west, with checkpoints, until kill is called or the test ends.
func MirrorMaker(t testing.TB, east, west *Cluster, topic string) (kill func()) {
	t.Helper()
	needProgram(t, "mvn")
	jars := installClient(t, "mirror-maker",
		[]string{"mvn", "--batch-mode", "--quiet", "-DoutputDirectory=jars", "dependency:copy-dependencies"})
	dir := t.TempDir()
	settings := fmt.Appendf(nil, mirrorMakerSettings, strings.Join(east.Brokers, ","), strings.Join(west.Brokers, ","), topic)
	Check(t, os.WriteFile(filepath.Join(dir, "mm2.properties"), settings, 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	Check(t, err)
	defer func() { _ = log.Close() }()

	classPath := []string{filepath.Join(jars, "jars", "*")}
	cmd := javaOn(context.Background(), classPath, "org.apache.kafka.connect.mirror.MirrorMaker", "mm2.properties")
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	DieWithParent(cmd)
	Check(t, cmd.Start())
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	t.Cleanup(func() {
		kill()
		if output, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("MirrorMaker's log ends in:\n%s", tail(output))
		}
	})
	return kill
}
