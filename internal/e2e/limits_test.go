package e2e

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
)

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestHugeInputsAreRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	c := Fake(t)
	produce := func(topic string, codec kgo.CompressionCodec, value []byte, count int) {
		c.CreateTopic(topic, 1, 1, nil)
		producer := c.NewClient(kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(200<<20), kgo.BrokerMaxWriteBytes(256<<20))
		for range count {
			Check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: value}).FirstErr())
		}
	}
	nested := strings.Repeat("[", 500_000) + strings.Repeat("]", 500_000)
	produce("one-huge", kgo.ZstdCompression(), make([]byte, 150<<20), 1)
	produce("many-large", kgo.ZstdCompression(), make([]byte, 16<<20), 150)
	Check(t, c.Client.ProduceSync(t.Context(), &kgo.Record{Topic: "many-large", Value: []byte("a needle")}).FirstErr())
	produce("nested", kgo.NoCompression(), []byte(nested), 1)

	cmd := Tidemark(t, "serve", "--brokers", c.Brokers[0], "--database-url", Database(t))
	prlimit, err := exec.LookPath("prlimit")
	if err != nil {
		Missing(t, "memory cap", "prlimit is not installed")
	}
	cmd.Path, cmd.Args = prlimit, append([]string{prlimit, "--data=1500000000"}, cmd.Args...)
	cmd.Env = append(os.Environ(), "TIDEMARK_ADMIN_TOKEN="+adminToken)
	p := launch(t, cmd)
	p.setUp(p.setupPath())
	m := &terminal{site: p.site, token: adminToken}

	m.fails("records one-huge", "unpacks to more than 128 MiB")
	Contains(t, m.run("records", "many-large", "--search", "needle"), "needle")
	m.run("records", "nested", "--field", "a.b=1")
	m.run("records", "nested", "--field", "#=1")
	Contains(t, m.get("/log/record?topic=nested&partition=0&offset=0"), "[[[[")
	Contains(t, m.call("POST /plans", nested, http.StatusBadRequest), "depth")
	for start, cause := range map[string]string{
		`{"x":`: "not a Tidemark snapshot",
		`{"format":"tidemark-snapshot","name":1,"x":`: "Line 1",
		`{"format":"tidemark-snapshot","x":`:          "depth",
		`{"orders":{"0":`:                             "depth",
	} {
		Contains(t, m.call("POST /snapshots/import?group=g", start+nested+`}`, http.StatusUnprocessableEntity), cause)
	}
	Contains(t, m.do(
		http.MethodPost, api.Prefix+"/snapshots/import", "", io.LimitReader(zeros{}, 257<<20), http.StatusRequestEntityTooLarge,
	), "larger than 256 MiB")
	m.do(
		http.MethodPost, "/move", "application/x-www-form-urlencoded",
		bytes.NewReader(make([]byte, 4<<20+1)), http.StatusRequestEntityTooLarge,
	)
	m.get("/readyz")
}
