package testenv

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// Apache is Apache Kafka in KRaft mode. Its brokers are numbered from 1, and the first is also the controller.
// Before 3.3 they run on ZooKeeper.
type Apache struct {
	Brokers []string

	layout    Layout
	dir       string
	processes map[int32]*exec.Cmd
}

// Layout is what a cluster is made of.
type Layout struct {
	Ports     []int  // a broker on each, where 0 picks a free one
	Listeners string // besides the plain one, each after a comma
	Settings  string // that override the usual ones
	JavaFlags []string
	Plugins   []string // folders of classes for the brokers

	DefaultTimings bool // groups rebalance and heartbeat at Kafka's own pace, not the tests' quick one
}

// StartApache starts a cluster.
func StartApache(ctx context.Context, layout Layout) (*Apache, error) {
	dir, err := os.MkdirTemp("", "tidemark-kafka-")
	if err != nil {
		return nil, err
	}
	a := &Apache{layout: layout, dir: dir, processes: map[int32]*exec.Cmd{}}
	if err = a.start(ctx, layout.Ports); err != nil {
		a.Stop()
		return nil, fmt.Errorf("starting Apache Kafka: %w", err)
	}
	return a, nil
}

func (a *Apache) file(id int32, kind string) string {
	return filepath.Join(a.dir, fmt.Sprintf("broker-%d.%s", id, kind))
}

func (a *Apache) start(ctx context.Context, ports []int) error {
	addrs, err := FreeAddrs(append(ports, 0)...)
	if err != nil {
		return err
	}
	a.Brokers = addrs[:len(ports)]
	if onZooKeeper() {
		if err := a.startZooKeeper(ctx, addrs[len(ports)]); err != nil {
			return err
		}
	}
	var formats errgroup.Group
	for i := range a.Brokers {
		formats.Go(func() error { return a.format(ctx, int32(i+1), addrs[len(ports)]) })
	}
	if err := formats.Wait(); err != nil {
		return err
	}
	for i := range a.Brokers {
		if err := a.launch(int32(i + 1)); err != nil {
			return err
		}
	}
	return a.await(ctx)
}

func onZooKeeper() bool { return KafkaBefore("3.3") }

func (a *Apache) startZooKeeper(ctx context.Context, addr string) (err error) {
	if a.processes[0], err = zooKeeper(zooKeeperJar, a.dir, addr); err != nil {
		return err
	}
	DieWithParent(a.processes[0])
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for err = a.processes[0].Start(); err == nil && !zooKeeperServes(addr); err = ctx.Err() {
		time.Sleep(100 * time.Millisecond)
	}
	return err
}

// FreeAddrs returns a loopback address for each port, picking a free one for 0.
func FreeAddrs(ports ...int) ([]string, error) {
	var addrs []string
	for _, port := range ports {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		addrs = append(addrs, listener.Addr().String())
	}
	return addrs, nil
}

func (a *Apache) format(ctx context.Context, id int32, controller string) error {
	listeners := "PLAINTEXT://" + a.Brokers[id-1] + a.layout.Listeners
	quorum := "process.roles=broker\ncontroller.quorum.voters=1@" + controller + kraftSettings
	if onZooKeeper() {
		quorum = "zookeeper.connect=" + controller + zooKeeperSettings
	} else if id == 1 {
		quorum, listeners = quorum+"process.roles=broker,controller\n", listeners+",CONTROLLER://"+controller
	}
	timings := quickGroupTimings
	if a.layout.DefaultTimings {
		timings = ""
	}
	settings := fmt.Sprintf(`broker.id=%d
listeners=%s
log.dirs=%s
offsets.topic.replication.factor=%d
transaction.state.log.replication.factor=%[4]d
share.coordinator.state.topic.replication.factor=%[4]d
`, id, listeners, a.file(id, "data"), len(a.Brokers)) + quorum + commonSettings + timings + a.layout.Settings
	if err := os.WriteFile(a.file(id, "properties"), []byte(settings), 0o600); err != nil || onZooKeeper() {
		return err
	}
	clusterID := fmt.Sprintf("tidemark-test-%07sQ", controller[strings.LastIndex(controller, ":")+1:])
	if out, err := java(
		ctx, KafkaVersion(), "kafka.tools.StorageTool", "format", "-t", clusterID, "-c", a.file(id, "properties"),
	).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

const (
	kraftSettings = `
controller.listener.names=CONTROLLER
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
`
	zooKeeperSettings = `
zookeeper.session.timeout.ms=6000
authorizer.class.name=kafka.security.authorizer.AclAuthorizer
`
)

// Topics are still created on demand, as by default, so that tests would notice Tidemark causing that.
const commonSettings = `listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
allow.everyone.if.no.acl.found=true
offsets.topic.num.partitions=6
transaction.state.log.num.partitions=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.num.partitions=1
share.coordinator.state.topic.min.isr=1
auto.leader.rebalance.enable=false
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=8388608
log.index.size.max.bytes=1048576
message.max.bytes=8388608
`

const quickGroupTimings = `group.initial.rebalance.delay.ms=0
group.streams.initial.rebalance.delay.ms=0
group.consumer.heartbeat.interval.ms=500
group.consumer.min.heartbeat.interval.ms=500
group.share.heartbeat.interval.ms=500
group.share.min.heartbeat.interval.ms=500
group.streams.heartbeat.interval.ms=500
group.streams.min.heartbeat.interval.ms=500
`

func (a *Apache) launch(id int32) error {
	log, err := os.OpenFile(a.file(id, "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	classPath := append([]string{filepath.Join(jarDir(KafkaVersion()), "*")}, a.layout.Plugins...)
	cmd := javaOn(context.Background(), classPath, append(slices.Clone(a.layout.JavaFlags), "kafka.Kafka", a.file(id, "properties"))...)
	cmd.Stdout, cmd.Stderr = log, log
	DieWithParent(cmd)
	a.processes[id] = cmd
	return cmd.Start()
}

// await waits until every broker is in the cluster, and the groups' topic is fully in sync.
func (a *Apache) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(a.Brokers[0]), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	for admin := kadm.NewClient(client); ; time.Sleep(200 * time.Millisecond) {
		lacking := a.checkReady(admin)
		if lacking == nil {
			return nil
		}
		if ctx.Err() != nil {
			return fmt.Errorf("the brokers did not come up: %w%s", lacking, a.logTails())
		}
	}
}

func (a *Apache) checkReady(admin *kadm.Client) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	metadata, err := admin.Metadata(ctx)
	if err != nil {
		return err
	}
	if len(metadata.Brokers) < len(a.Brokers) {
		return fmt.Errorf("only %v are in the cluster", metadata.Brokers.NodeIDs())
	}
	// Asking for a coordinator is what creates the groups' topic.
	if err := admin.FindGroupCoordinators(ctx, "any").Error(); err != nil {
		return err
	}
	partitions := metadata.Topics["__consumer_offsets"].Partitions
	if len(partitions) == 0 {
		return errors.New("there is no __consumer_offsets yet")
	}
	for _, p := range partitions {
		if len(p.ISR) < len(a.Brokers) {
			return fmt.Errorf("__consumer_offsets/%d is led by %d, and in sync only on %v", p.Partition, p.Leader, p.ISR)
		}
	}
	return nil
}

// logTails returns the end of each broker's log.
func (a *Apache) logTails() (tails string) {
	for i := range a.Brokers {
		log, _ := os.ReadFile(a.file(int32(i+1), "log"))
		tails += fmt.Sprintf("\nbroker %d:\n%s", i+1, tail(log))
	}
	return tails
}

// Kill ends a broker at once, as a crash would.
func (a *Apache) Kill(id int32) {
	if cmd := a.processes[id]; cmd != nil && cmd.Process != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	delete(a.processes, id)
}

// Revive starts a killed broker again, and waits until it has caught up.
func (a *Apache) Revive(ctx context.Context, id int32) error {
	if onZooKeeper() { // a broker gives up if its old session still holds its id
		time.Sleep(8 * time.Second)
	}
	if err := a.launch(id); err != nil {
		return err
	}
	return a.await(ctx)
}

// Freeze stops a broker while something is done, as a long pause of its JVM would, and waits until it has caught up.
func (a *Apache) Freeze(ctx context.Context, id int32, meanwhile func()) (err error) {
	signal := func(name string) error {
		return exec.CommandContext(ctx, "sh", "-c", fmt.Sprint("kill -", name, " ", a.processes[id].Process.Pid)).Run()
	}
	defer func() { err = errors.Join(err, signal("CONT"), a.await(ctx)) }()
	if err = signal("STOP"); err == nil {
		meanwhile()
	}
	return err
}

// Stop ends the brokers and deletes their data.
func (a *Apache) Stop() {
	for id := range a.processes {
		a.Kill(id)
	}
	_ = os.RemoveAll(a.dir)
}

var (
	apache        = startOnce(Layout{Ports: []int{0, 0, 0}})
	defaultApache = startOnce(Layout{Ports: []int{0}, DefaultTimings: true})
)

// startOnce returns a function that starts a cluster on its first call. The cluster runs until the last test has ended.
func startOnce(layout Layout) func() (*Apache, error) {
	return sync.OnceValues(func() (*Apache, error) {
		a, err := StartApache(context.Background(), layout)
		if err == nil {
			AtExit(a.Stop)
		}
		return a, err
	})
}

func needApache(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("java"); err != nil {
		Missing(t, "Apache Kafka", "Java is not installed")
	}
	if _, err := os.Stat(jarDir(KafkaVersion())); err != nil {
		Missing(t, "Apache Kafka", "its jars are not in the cache yet; `make test` fetches them")
	}
}

// SharedApache returns the three brokers that a package's tests share. A test that kills one must not be parallel.
func SharedApache(t testing.TB) *Apache {
	t.Helper()
	needApache(t)
	a, err := apache()
	Check(t, err)
	return a
}

// DefaultApache returns one broker with Kafka's default group timings, which a package's tests share.
func DefaultApache(t testing.TB) *Apache {
	t.Helper()
	needApache(t)
	a, err := defaultApache()
	Check(t, err)
	return a
}

// OwnApache starts a cluster for one test.
func OwnApache(t testing.TB, layout Layout) *Apache {
	t.Helper()
	needApache(t)
	a, err := StartApache(t.Context(), layout)
	Check(t, err)
	t.Cleanup(a.Stop)
	return a
}

// Segments lists the files of a partition's log on a broker, oldest first.
func (a *Apache) Segments(id int32, topic string, partition int32) []string {
	// the pattern is well-formed
	files, _ := filepath.Glob(filepath.Join(a.file(id, "data"), fmt.Sprintf("%s-%d", topic, partition), "*.log"))
	return files
}
