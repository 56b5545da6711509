package testenv

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

func (c *Consumers) startKcat() {
	c.t.Helper()
	needProgram(c.t, "kcat")
	c.startProcess(exec.CommandContext(context.Background(), "kcat",
		"-b", c.bootstrap(), "-X", "auto.offset.reset=earliest", "-u", "-f", `record %p %o\n`, "-G", c.group, c.topic))
}

// startProcess runs a program that prints the lines that report takes, and closes its members on SIGTERM.
func (c *Consumers) startProcess(cmd *exec.Cmd) {
	c.t.Helper()
	var log bytes.Buffer
	cmd.Stderr = &log
	output, err := cmd.StdoutPipe()
	Check(c.t, err)
	DieWithParent(cmd)
	Check(c.t, cmd.Start())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			c.report(lines.Text())
		}
		_ = cmd.Wait() // any end is reported, whatever its status
		c.ended(fmt.Errorf("%s: %s\n%s", cmd.Args[0], cmd.ProcessState, tail(log.Bytes())))
	}()
	c.closers = append(c.closers, func() { terminate(cmd.Process, done) })
}

// terminate asks a process to end, and kills it if it has not within a minute.
func terminate(process *os.Process, done <-chan struct{}) {
	_ = process.Signal(syscall.SIGTERM) // it may have ended already
	kill := time.AfterFunc(time.Minute, func() { _ = process.Kill() })
	defer kill.Stop()
	<-done
}

// tail returns as much of a log's end as suits an error message.
func tail(log []byte) []byte { return log[max(len(log)-3000, 0):] }
