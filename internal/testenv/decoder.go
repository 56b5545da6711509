package testenv

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
)

// Decoder is a Java consumer that decodes Avro and Protobuf records and compares a field. Its JVM stays up between searches.
type Decoder struct {
	requests io.Writer
	answers  *bufio.Reader
}

// StartDecoder starts one, on the schemas in a folder, which Decoder.java describes.
func StartDecoder(t testing.TB, broker, schemas string, javaFlags ...string) *Decoder {
	t.Helper()
	needProgram(t, "mvn")
	kafkaJars := filepath.Join(jarDir(newest), "*")
	dir := installClient(t, "decoder",
		[]string{"mvn", "--batch-mode", "--quiet", "-DoutputDirectory=jars", "dependency:copy-dependencies"},
		[]string{"javac", "-cp", kafkaJars + string(os.PathListSeparator) + "jars/*", "Decoder.java"})
	classPath := []string{dir, kafkaJars, filepath.Join(dir, "jars", "*")}
	cmd := javaOn(context.Background(), classPath, append(javaFlags, "Decoder", broker, schemas)...)
	cmd.Stderr = os.Stderr
	requests, err := cmd.StdinPipe()
	Check(t, err)
	answers, err := cmd.StdoutPipe()
	Check(t, err)
	DieWithParent(cmd)
	Check(t, cmd.Start())
	t.Cleanup(func() {
		Check(t, requests.Close())
		Check(t, cmd.Wait())
	})
	return &Decoder{requests, bufio.NewReader(answers)}
}

// Count returns how many of a topic's records have a value in a field. The format is avro or protobuf.
func (d *Decoder) Count(t testing.TB, format, topic, field, value string) (matches int) {
	t.Helper()
	_, err := fmt.Fprintln(d.requests, format, topic, field, value)
	Check(t, err)
	_, err = fmt.Fscanln(d.answers, &matches)
	Check(t, err)
	return matches
}
