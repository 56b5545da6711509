package e2e

import (
	"encoding/base64"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/handlers"
	"tidemark/internal/api"
	"tidemark/internal/auth"
	"tidemark/internal/cluster"
	"tidemark/internal/serde"
	"tidemark/internal/serde/serdetest"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/format"
	"tidemark/offsets/reset"
)

// sampleTopic makes a topic of records that real serializers wrote. Each is named as "value", or "key/value" for two samples.
func (w *world) sampleTopic(names ...string) string {
	w.t.Helper()
	topic, samples := w.Topic(1, 0), serdetest.Load(w.t).Records
	for _, name := range names {
		key, value, hasKey := strings.Cut(name, "/")
		if !hasKey {
			value = name
		}
		r := &kgo.Record{Topic: topic, Key: samples[value].Key, Value: samples[value].Value}
		if hasKey {
			r.Key = samples[key].Value
		}
		for _, h := range samples[value].Headers {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: string(h.Key), Value: h.Value})
		}
		Check(w.t, w.Client.ProduceSync(w.t.Context(), r).FirstErr())
	}
	return topic
}

// offsetsFound runs a search, and lists the offsets of its matches.
func (m *terminal) offsetsFound(topic string, flags ...string) string {
	m.t.Helper()
	var found []int64
	for line := range strings.Lines(m.run(append([]string{"records", topic, "--json"}, flags...)...)) {
		found = append(found, decode[api.Record](m.t, line).Offset)
	}
	return fmt.Sprint(found)
}

func TestRecordsOfRealSerializersAreFoundByTheirFields(t *testing.T) {
	w := apacheWorld(t)
	registry := &serdetest.Registry{Versions: serdetest.Load(t).Schemas}
	w.restart(func(c *cluster.Config) { c.Registry = serde.NewRegistry(registry.Serve(t), nil) })
	topic := w.sampleTopic(
		"avro-logical", "avro-union", "avro-bad-defaults", "avro-header",
		"protobuf-order", "protobuf-header", "protobuf-unknown-any", "utf-16",
	)
	m := w.terminal()
	for field, want := range map[string]string{
		"total=40.5": "[0 4]", "day=2026-03-01": "[0]", "event.shop.Refunded.id=9007199254740993": "[1]", "count=3": "[2]",
		"id=7": "[3]", "text=hi": "[3]", "fee.currency_code=EUR": "[4]", "sku=A1": "[5]", "extra.8=coupon": "[6]", "name=Müller": "[7]",
	} {
		Equal(t, field, m.offsetsFound(topic, "--field", field), want)
	}
	page := html.UnescapeString(m.get("/log?topic=" + topic))
	Contains(t, page, `"total":40.50`, `"never":9223372036854775807`, `"note":"after"`)
	lacks(t, page, "Not decoded")
}

func TestChosenFormatsHoldForEveryReading(t *testing.T) {
	w := apacheWorld(t)
	topic := w.sampleTopic("time-window-long/protobuf-plain", "int/msgpack", "time-window-long/protobuf-plain")
	m, set := w.terminal(), fileOf(t, "shop.desc", string(serdetest.Load(t).DescriptorSet))
	Equal(t, "before", m.offsetsFound(topic, "--field", "total=40.5"), "[]")

	flags := []string{topic, "--key", "time-window+long", "--value", "protobuf:Order", "--descriptor", set}
	Contains(t, m.run(append([]string{"formats", "try"}, flags...)...), `{"key":7,`, `"total":40.50`, "the window alone takes 8")
	Equal(t, "after a trial", m.run("formats", "list", "--json"), "[]\n")
	m.run(append([]string{"formats", "set"}, flags...)...)

	restart := func() { // after which only PostgreSQL has the choice
		w.restart(func(*cluster.Config) {})
		server := httptest.NewServer(handlers.New(handlers.Config{Clusters: w.clusters, Auth: auth.New(w.store)}))
		t.Cleanup(server.Close)
		m.site = visit(t, server.URL)
	}
	restart()
	Contains(t, squeezed(m.run("formats", "list")), topic+" time-window+long protobuf:shop.Order shop.desc "+oncall.Name)
	Equal(t, "by value", m.offsetsFound(topic, "--field", "total=40.5"), "[0 2]")
	Equal(t, "by key", m.offsetsFound(topic, "--field", "key=7"), "[0 2]")
	Equal(t, "raw", m.offsetsFound(topic, "--field", "key=7", "--raw"), "[]")
	raw := decode[api.Records](t, m.call("GET /records?raw=true&topic="+topic, "", http.StatusOK)).Items[0]
	Equal(t, "the raw value", *raw.Value, base64.StdEncoding.EncodeToString(serdetest.Load(t).Records["protobuf-plain"].Value))

	plan := w.move(request(reset.ToEarliest{}, w.Group(topic, 3)))
	Contains(t, w.svc.Records().FirstRecords(t.Context(), w.moves(plan))[0].Value.Text, `"total":40.50`)
	Contains(t, m.run("records", "--plan", fmt.Sprint(plan.ID), "--json"), `"key_format":"time-window+long"`, `"value_format":"protobuf"`)

	m.run("formats", "set", topic, "--key", "int") // which keeps the value's format, and its file
	restart()
	Equal(t, "by the new key", m.offsetsFound(topic, "--search=-42"), "[1]")
	Equal(t, "by the kept value", m.offsetsFound(topic, "--field", "total=40.5"), "[0 2]")
	m.run("formats", "set", topic, "--key", "int")

	w.DeleteTopic(topic)
	m.fails("formats set "+topic+" --key long", "There is no topic")
	m.run("formats", "clear", topic)
	Equal(t, "after clearing", m.run("formats", "list", "--json"), "[]\n")
	log := m.run("audit", "--json")
	Equal(t, "changes in the audit log", strings.Count(log, `"formats.set"`), 2)
	Contains(t, log, `"formats.cleared"`, "It has keys as int, values as protobuf:shop.Order, with shop.desc (SHA-256 ",
		"It had keys as time-window+long")
}

func TestFormatsAreRefusedWithTheirCause(t *testing.T) {
	w := fakeWorld(t)
	mine, theirs, admin := w.sampleTopic("long"), w.sampleTopic("long"), w.terminal()
	admin.run("formats", "set", theirs, "--value", "long")
	shop := " --descriptor " + fileOf(t, "shop.desc", string(serdetest.Load(t).DescriptorSet))
	for flags, cause := range map[string]string{
		"":                               "give --key, --value or --descriptor",
		" --key lnog":                    `"lnog" is not a format`,
		" --value protobuf":              "Protobuf needs a descriptor file",
		" --value protobuf" + shop:       "Say which message it is: shop.Key, shop.Order, shop.Order.Line.",
		" --value protobuf:Ordre" + shop: "has no message Ordre",
		" --value long" + shop:           "only if keys or values are Protobuf",
		" --value protobuf --descriptor " + fileOf(t, "a.proto", "message {"):                                 "line 1:9",
		" --value protobuf --descriptor " + fileOf(t, "big", strings.Repeat(" ", format.MaxDescriptorSize+1)): "larger than 4 MiB",
	} {
		admin.fails("formats set "+mine+flags, cause)
	}
	admin.fails("formats set __consumer_offsets --key long", "always decoded")
	big := api.NewFormats{Topic: mine, Value: "protobuf", Descriptor: make([]byte, format.MaxDescriptorSize+1)}
	Contains(t, admin.call("POST /formats", asJSON(t, big), http.StatusUnprocessableEntity), "larger than 4 MiB", `"field":"descriptor"`)
	for size, refused := range map[int]int{
		format.MaxDescriptorSize + 1: http.StatusUnprocessableEntity, 3 * format.MaxDescriptorSize: http.StatusRequestEntityTooLarge,
	} {
		form := "--b\r\nContent-Disposition: form-data; name=descriptor; filename=big\r\n\r\n" + strings.Repeat(" ", size) + "\r\n--b--\r\n"
		const multipart = "multipart/form-data; boundary=b"
		Contains(t, admin.do(http.MethodPost, "/log/formats?topic="+mine, multipart, strings.NewReader(form), refused), "larger than 4 MiB")
	}
	admin.do(http.MethodGet, "/log/formats?topic=missing", "", nil, http.StatusNotFound)

	operator := admin.invite("operator", access.Grant{Role: access.Operator, Topics: access.Patterns{mine}})
	operator.run("formats", "set", mine, "--value", "long")
	operator.fails("formats clear "+theirs, "needs the operator role")
	operator.fails("formats try "+theirs, "needs the reader role")
	Equal(t, "topics listed", len(decode[[]api.Formats](t, operator.run("formats", "list", "--json"))), 1)

	reader := admin.invite("reader", access.Grant{Role: access.Reader})
	reader.fails("formats clear "+mine, "needs the operator role")
	page := reader.post("/log/formats?topic="+mine, http.StatusOK, "value_encoding", "double")
	Contains(t, page, "values as double", "not saved", "An operator of this topic")
	lacks(t, page, "Save for everybody")
	Contains(t, reader.run("records", mine), "1767225600000")
}
