package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

func (c *Consumers) startAiokafka() {
	c.t.Helper()
	needProgram(c.t, "python3")
	dir := installClient(c.t, "aiokafka",
		[]string{"python3", "-m", "venv", "venv"},
		[]string{"venv/bin/python", "-m", "pip", "install", "--requirement", "requirements.txt"})
	c.startScript(filepath.Join(dir, "venv", "bin", "python"), filepath.Join(dir, "consumer.py"))
}

func (c *Consumers) startKafkaJS() {
	c.t.Helper()
	needProgram(c.t, "npm")
	dir := installClient(c.t, "kafkajs", []string{"npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"})
	c.startScript("node", filepath.Join(dir, "consumer.js"))
}

func (c *Consumers) startScript(interpreter, script string) {
	c.t.Helper()
	c.startProcess(exec.CommandContext(context.Background(), interpreter, script, c.bootstrap(), c.group, c.topic))
}

// startSpring runs every member in one listener container.
func (c *Consumers) startSpring() {
	c.t.Helper()
	needProgram(c.t, "mvn")
	dir := installClient(c.t, "spring-kafka",
		[]string{"mvn", "--batch-mode", "--quiet", "-DoutputDirectory=jars", "dependency:copy-dependencies"},
		[]string{"javac", "-cp", "jars/*", "Listener.java"})
	classPath := []string{dir, filepath.Join(dir, "jars", "*")}
	c.startProcess(javaOn(context.Background(), classPath, "Listener", c.bootstrap(), c.group, c.topic, strconv.Itoa(c.options.Members)))
}

const (
	connectWorkerSettings = `bootstrap.servers=%s
offset.flush.interval.ms=1000
listeners=http://127.0.0.1:0
plugin.discovery=service_load
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.storage.StringConverter
`
	connectClusterSettings = `group.id=%s
config.storage.topic=%[1]s-configs
offset.storage.topic=%[1]s-offsets
status.storage.topic=%[1]s-status
offset.storage.partitions=1
status.storage.partitions=1
`
	connectSinkSettings = `name=%s
connector.class=ReportingSink
topics=%s
tasks.max=%d
`
)

// startConnectWorker runs a worker in distributed mode, with no connector. It needs three brokers.
func (c *Consumers) startConnectWorker() {
	c.t.Helper()
	needApache(c.t)
	file := filepath.Join(c.t.TempDir(), "worker.properties")
	settings := fmt.Sprintf(connectWorkerSettings, c.bootstrap()) + fmt.Sprintf(connectClusterSettings, c.group)
	Check(c.t, os.WriteFile(file, []byte(settings), 0o600))
	c.startProcess(Java(context.Background(), "org.apache.kafka.connect.cli.ConnectDistributed", file))
}

// startConnect runs a standalone worker, with a task of one sink connector for each member.
func (c *Consumers) startConnect() {
	c.t.Helper()
	needApache(c.t)
	connector, found := strings.CutPrefix(c.group, "connect-")
	if !found {
		c.t.Fatalf("the group of a sink connector is named connect-NAME, not %q", c.group)
	}
	kafkaJars := filepath.Join(jarDir(newest), "*")
	plugin := installClient(c.t, "connect-sink", []string{"javac", "-cp", kafkaJars, "ReportingSink.java"})

	dir := c.t.TempDir()
	worker, sink := filepath.Join(dir, "worker.properties"), filepath.Join(dir, "sink.properties")
	settings := fmt.Appendf(nil, connectWorkerSettings+"offset.storage.file.filename=%s\n", c.bootstrap(), filepath.Join(dir, "offsets"))
	Check(c.t, os.WriteFile(worker, settings, 0o600))
	Check(c.t, os.WriteFile(sink, fmt.Appendf(nil, connectSinkSettings, connector, c.topic, c.options.Members), 0o600))
	classPath := []string{plugin, kafkaJars}
	c.startProcess(javaOn(context.Background(), classPath, "org.apache.kafka.connect.cli.ConnectStandalone", worker, sink))
}
