package testenv

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// driver is one long-lived JVM that runs Kafka's own clients and tools against the shared brokers.
type driver struct {
	input io.Writer
	calls sync.Map // of channels for replies, by call id
	ended chan struct{}
	log   string
}

var sharedDriver = sync.OnceValues(func() (*driver, error) {
	a, err := apache()
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(a.dir, javaFiles); err != nil {
		return nil, err
	}
	d := &driver{ended: make(chan struct{}), log: filepath.Join(a.dir, "driver.log")}
	cmd := Java(context.Background(), "-Djava.io.tmpdir="+a.dir, filepath.Join(a.dir, "java", "Driver.java"), strings.Join(a.Brokers, ","))
	if cmd.Stderr, err = os.Create(d.log); err != nil {
		return nil, err
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	d.input = input
	AtExit(func() { _ = input.Close(); _ = cmd.Wait() })
	go d.dispatch(bufio.NewReader(output))
	return d, nil
})

func (d *driver) dispatch(output *bufio.Reader) {
	defer close(d.ended)
	for {
		line, err := output.ReadString('\n')
		if err != nil {
			return
		}
		var words []string
		for word := range strings.SplitSeq(strings.TrimSuffix(line, "\n"), " ") {
			decoded, _ := base64.StdEncoding.DecodeString(word)
			words = append(words, string(decoded))
		}
		if waiting, found := d.calls.LoadAndDelete(words[0]); found {
			waiting.(chan []string) <- words[1:] //nolint:forcetypeassert // Only callJava stores.
		}
	}
}

func callJava(t testing.TB, command string, args ...string) string {
	t.Helper()
	SharedApache(t)
	d, err := sharedDriver()
	Check(t, err)
	id, reply := Name("call"), make(chan []string, 1)
	d.calls.Store(id, reply)
	words := append([]string{id, command}, args...)
	for i, word := range words {
		words[i] = base64.StdEncoding.EncodeToString([]byte(word))
	}
	_, _ = fmt.Fprintln(d.input, strings.Join(words, " ")) // a JVM that has ended is reported below
	select {
	case answer := <-reply:
		if answer[0] != "ok" {
			t.Fatalf("Java: %s %q: %s", command, args, answer[1])
		}
		return answer[1]
	case <-d.ended:
		log, _ := os.ReadFile(d.log)
		t.Fatalf("the JVM ended: %.4000s", log)
		return ""
	}
}

// JavaConsume has a Java consumer read some records and commit them: "auto", "sync" or "async".
// It returns the first value that it read on each partition, joined by "; ".
func JavaConsume(t testing.TB, group, topic, protocol, commit string, records int) string {
	t.Helper()
	return callJava(t, "consume", group, topic, protocol, commit, strconv.Itoa(records))
}

// JavaMember starts a Java client in a group: "classic", "consumer", "share", "streams-classic" or "streams-streams".
// It runs until leave is called or the test ends.
func JavaMember(t testing.TB, group, topic, kind string) (leave func()) {
	t.Helper()
	_, leave = startJavaClient(t, "join", group, topic, kind)
	return leave
}

// startJavaClient has the JVM start a client, which runs until stop is called or the test ends.
func startJavaClient(t testing.TB, command string, args ...string) (client string, stop func()) {
	t.Helper()
	client = Name("java")
	callJava(t, command, append([]string{client}, args...)...)
	stop = sync.OnceFunc(func() { callJava(t, "leave", client) })
	t.Cleanup(stop)
	return client, stop
}

// KafkaTool runs kafka-consumer-groups.sh, and returns its standard output.
func KafkaTool(t testing.TB, args ...string) string {
	t.Helper()
	return KafkaScript(t, "kafka-consumer-groups", args...)
}

// KafkaScript runs kafka-consumer-groups, kafka-share-groups, kafka-streams-groups or kafka-streams-application-reset,
// against the shared brokers unless the arguments name others. It returns the standard output, and "Error: exit N" after a failure.
func KafkaScript(t testing.TB, script string, args ...string) string {
	t.Helper()
	return callJava(t, "tool", append([]string{script}, args...)...)
}
