package testenv

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// consumerJVM is one long-lived JVM whose threads are the Java and Streams members of every test. See java/Consumers.java.
type consumerJVM struct {
	input  io.Writer
	groups sync.Map // of *javaGroup, by id
	log    bytes.Buffer
	ended  chan struct{}
}

// javaGroup is the members that one call of Consume started in the JVM.
type javaGroup struct {
	consumers *Consumers
	stopped   chan struct{}
}

var sharedConsumerJVM = sync.OnceValues(func() (*consumerJVM, error) {
	dir, err := os.MkdirTemp("", "tidemark-consumers-")
	if err != nil {
		return nil, err
	}
	AtExit(func() { _ = os.RemoveAll(dir) })
	if err := os.CopyFS(dir, javaFiles); err != nil {
		return nil, err
	}
	jvm := &consumerJVM{ended: make(chan struct{})}
	cmd := Java(context.Background(), "-Djava.io.tmpdir="+dir, filepath.Join(dir, "java", "Consumers.java"))
	cmd.Stderr = &jvm.log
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
	jvm.input = input
	AtExit(func() { _ = input.Close(); <-jvm.ended })
	go jvm.dispatch(cmd, output)
	return jvm, nil
})

// dispatch hands each line of output to the group that it is about, until the JVM ends.
func (j *consumerJVM) dispatch(cmd *exec.Cmd, output io.Reader) {
	defer close(j.ended)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		id, line, _ := strings.Cut(lines.Text(), " ")
		value, _ := j.groups.Load(id)
		group, found := value.(*javaGroup)
		switch {
		case !found:
		case line == "stopped":
			j.groups.Delete(id)
			close(group.stopped)
		default:
			group.consumers.report(line)
		}
	}
	_ = cmd.Wait() // any end is reported, whatever its status
}

func (j *consumerJVM) send(words ...string) {
	_, _ = fmt.Fprintln(j.input, strings.Join(words, "\t")) // a JVM that has ended shows in Err
}

func (c *Consumers) startJava(client string) {
	c.t.Helper()
	needApache(c.t)
	jvm, err := sharedConsumerJVM()
	Check(c.t, err)
	id, group := Name("consumers"), &javaGroup{consumers: c, stopped: make(chan struct{})}
	jvm.groups.Store(id, group)
	command := []string{"start", id, client, c.bootstrap(), c.group, c.topic, strconv.Itoa(c.options.Members)}
	for partition, offset := range c.options.BlockAt {
		command = append(command, fmt.Sprintf("%d:%d", partition, offset))
	}
	jvm.send(command...)

	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-group.stopped:
		case <-jvm.ended:
			c.ended(fmt.Errorf("the JVM is gone:\n%s", tail(jvm.log.Bytes())))
		}
	}()
	c.unblock = func() { jvm.send("unblock", id) }
	c.closers = append(c.closers, func() { jvm.send("stop", id); <-done })
}
