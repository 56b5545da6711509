package e2e

import (
	"context"
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/records"
	"tidemark/internal/serde"
	. "tidemark/internal/testenv"
	"tidemark/offsets/record"
)

// topicOf returns a topic of one partition with some values.
func (w *world) topicOf(values ...string) string {
	w.t.Helper()
	topic := w.Topic(1, 0)
	var batch []*kgo.Record
	for _, value := range values {
		batch = append(batch, &kgo.Record{Topic: topic, Value: []byte(value)})
	}
	Check(w.t, w.Client.ProduceSync(w.t.Context(), batch...).FirstErr())
	return topic
}

// linkOf returns the path that a page's link leads to, or "" if it has none with that label.
func linkOf(page, label string) string {
	found := regexp.MustCompile(`href="\.([^"]*)">` + label + `</a>`).FindStringSubmatch(page)
	if found == nil {
		return ""
	}
	return html.UnescapeString(found[1])
}

var recordRowID = regexp.MustCompile(`<tr id="at-(\d+-\d+)"`)

// rowsOf lists a page's records from the top, like "0-17" for offset 17 of partition 0.
func rowsOf(page string) (rows []string) {
	for _, found := range recordRowID.FindAllStringSubmatch(page, -1) {
		rows = append(rows, found[1])
	}
	return rows
}

func TestSearchFindsJSONHoweverItIsWritten(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, m := w.topicOf(
			`{"name":"M\u00fcller"}`, `{"$type":"Order","user.id":7,"n":10.0}`,
			"\uFEFF"+`{"id":9007199254740993}`, `{"customer":{"id":42}}`,
		), w.terminal()
		for flags, want := range map[string]string{
			"--search Müller": "0", "--search MÜLLER --ignore-case": "0", "--regex Mü.{4}": "0", "--field name=Müller": "0",
			"--field $type=Order": "1", "--field user.id=7": "1", "--field n=10": "1", "--field n>5": "1", "--field n!=3": "1",
			"--field id=9007199254740993": "2", "--field id>9007199254740992": "2", "--field id=9007199254740992": "",
		} {
			var got string
			for _, r := range lines[api.Record](t, m.run(strings.Fields("records --json "+topic+" "+flags)...)) {
				got += fmt.Sprint(r.Offset)
			}
			Equal(t, flags, got, want)
		}
		m.fails("records "+topic+" --field n>five", "compares numbers")
		refused := m.do(http.MethodGet, "/log?mode=field&q=n~5&topic="+topic, "", nil, http.StatusUnprocessableEntity)
		Contains(t, refused, "is not understood")

		const offer = "Search for it as a JSON field"
		Equal(t, "as text", m.run("records", topic, "--search", "customer.id=42"), "")
		Contains(t, m.said, "--field")
		page := m.get(linkOf(m.get("/log?q=customer.id%3D42&topic="+topic), offer))
		Contains(t, page, "1 match", "<mark>42</mark>")
		lacks(t, page+m.get("/log?q=nothing&topic="+topic), offer)
	})
}

func TestMatchesAndOddBytesAreMarked(t *testing.T) {
	w := fakeWorld(t)
	filler := strings.Repeat("lorem ipsum ", 10_000)
	topic, m := w.topicOf(
		`{"text":"`+filler+`<M\u00fcller> `+filler+`"}`, "\x1b[31mERROR\x1b[0m for Müller", "Herr M\xfcller \x9b pays", ` [{"to":"Müller"}`,
		"8=FIX.4.2\x019=65\x0149=Müller\x01", "\uFEFF"+`{"name":"Müller","n":[1,2]}`,
	), w.terminal()
	var headers []kgo.RecordHeader
	for _, value := range []string{"a", "b", "c", "d", `"M\u00fcller"`} {
		headers = append(headers, kgo.RecordHeader{Key: "by", Value: []byte(value)})
	}
	Check(t, w.Client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte("to Müller"), Headers: headers}).FirstErr())

	table := m.run("records", topic, "--offset", "1")
	Contains(t, table, `\x1b[31mERROR\x1b[0m`, `Herr M\xfcller \x9b pays`, `9=65\x0149=`)
	Contains(t, table, "The value starts like JSON, but is not valid JSON.")
	Equal(t, "control codes", record.OddBytes([]byte(table)), 0)
	Contains(t, m.get("/log?topic="+topic), `Herr M<span class="odd">\xfc</span>ller`, "is not valid JSON")

	b := signedIn(t, m.site)
	b.Open(m.base + "/log?q=" + url.QueryEscape("Müller") + "&topic=" + topic)
	const marks = `[...document.querySelectorAll("mark")].map(e => e.innerText)`
	Equal(t, "the marks", b.Eval(marks), `M\u00fcller,Müller,Müller,Müller,Müller,Müller,M\u00fcller`)
	Contains(t, b.Text(), `ipsum <M\u00fcller> lorem`)
	b.Shoot("marked")
	b.Follow("#at-0-0 a")
	Equal(t, "the marks on the record's page", b.Eval(marks), `M\u00fcller`)
}

func TestRecordsThatStayRawAreCountedWithTheirCause(t *testing.T) {
	w := fakeWorld(t)
	const framed = "\x00\x00\x00\x00\x07" + `{"note":"JSON for a schema of the registry"}`
	topic, m := w.topicOf(`{"id":1}`, framed, `{"id":1}`, framed, "\x08\x96\x01"), w.terminal()
	m.run("records", topic, "--field", "id=1")
	Contains(t, m.said, "3 records could not be decoded", "no schema registry is set")
	Contains(t, m.run("records", topic, "--offset", "1", "--limit", "1"), "\tThe value is not decoded: ", "no schema registry is set")
	Contains(t, m.get("/log?q=absent&topic="+topic), "0 matches", "3 records could not be decoded")
	m.run("records", topic, "--field", "id=1", "--limit", "1")
	Contains(t, m.said, "1 record could not be decoded")
	m.run("records", topic, "--search", "absent", "--offset", "4")
	Contains(t, m.said, "its value is binary")
	m.run("records", topic, "--search", "absent", "--raw")
	lacks(t, m.said, "decoded")
}

// The matcher has its own property tests. This one covers what lies around it: skipped batches, decoding, limits and cursors.
func TestSearchAgreesWithDecodingEveryRecord(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(out, `{"schema":%q}`, `{"type":"record","name":"R","fields":[{"name":"n","type":"long"}]}`)
	}))
	t.Cleanup(registry.Close)
	w, random := fakeWorld(t), rand.New(rand.NewPCG(3, 3))
	address, err := url.Parse(registry.URL)
	Check(t, err)
	w.restart(func(c *cluster.Config) { c.Registry = serde.NewRegistry(address, http.DefaultTransport) })
	topic := w.Topic(3, 0)
	part := func() []byte {
		n := random.IntN(40)
		layouts := []string{`{"n":%d}`, `{"n":%d.0}`, `{"\u006e":"%d"}`, `["M\u00fc %d"]`, "MÜ %d", "\uFEFF" + `{"n":%de0}`, "\xff\x00%d"}
		if random.IntN(8) == 0 {
			return []byte{0, 0, 0, 0, 1, byte(2 * n)} // Avro
		}
		return fmt.Appendf(nil, layouts[random.IntN(len(layouts))], n)
	}
	for range 100 {
		var batch []*kgo.Record
		for range 1 + random.IntN(5) {
			headers := []kgo.RecordHeader{{Key: "h", Value: part()}}
			batch = append(batch, &kgo.Record{Topic: topic, Partition: random.Int32N(3), Key: part(), Value: part(), Headers: headers})
		}
		Check(t, w.Client.ProduceSync(t.Context(), batch...).FirstErr())
	}
	all, err := w.svc.Records().Page(t.Context(), records.Query{Topic: topic}, false, 1000)
	Check(t, err)
	var matched int
	for range 40 {
		kinds := [][2]string{
			{"text", `"n":%d`}, {"text", "Mü %d"}, {"regex", `ü %d\b`}, {"field", "n=%d"}, {"field", "n>%d"}, {"field", "h.n=%d"},
		}
		kind := kinds[random.IntN(len(kinds))]
		q := records.SearchQuery{
			Topic: topic, Limit: 5 + random.IntN(50),
			Mode: kind[0], Text: fmt.Sprintf(kind[1], random.IntN(40)), IgnoreCase: random.IntN(2) == 0,
			In: []string{"", "", "key", "value", "headers"}[random.IntN(5)],
		}
		matcher, err := q.Compile()
		Check(t, err)
		var want, got []string
		var wantRaw, gotRaw int
		for _, e := range all.Entries {
			if matcher.Match(e.DecodedKey.Or(e.Key), e.DecodedValue.Or(e.Value), e.Headers) {
				want = append(want, fmt.Sprint(e.Place()))
			}
			if matcher.Unsearched(&e.Record, &e.DecodedKey, &e.DecodedValue) != "" {
				wantRaw++
			}
		}
		for last := (record.Progress{Total: 1}); !last.Done(); q.Cursor, gotRaw = last.Cursor, gotRaw+last.Undecoded {
			search, err := w.svc.Records().Search(t.Context(), q)
			Check(t, err)
			Check(t, search.Run(t.Context(), func(matches []record.Entry, p *record.Progress) error {
				for _, e := range matches {
					got = append(got, fmt.Sprint(e.Place()))
				}
				last = *p
				return nil
			}))
		}
		slices.Sort(want)
		slices.Sort(got)
		Equal(t, fmt.Sprintf("%+v", q.Pattern), fmt.Sprint(got, gotRaw), fmt.Sprint(want, wantRaw))
		matched += len(got)
	}
	Equal(t, "many have matched", matched > 200, true)
}

var refreshLink = regexp.MustCompile(`<main id="live" hx-get="\.([^"]*)"`)

func TestFollowLiveGoesByArrival(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, s := w.Topic(2, 0), w.site()
		send := func(partition int32, count int) { // the clock of partition 1 trails
			batch := make([]*kgo.Record, count)
			for i := range batch {
				batch[i] = &kgo.Record{Topic: topic, Partition: partition, Timestamp: w.TimeOf(100 - 5*int(partition))}
			}
			Check(t, w.Client.ProduceSync(t.Context(), batch...).FirstErr())
		}
		send(0, 60)
		page := s.get("/log?show=live&topic=" + topic)
		refresh := func() []string {
			page = s.get(html.UnescapeString(refreshLink.FindStringSubmatch(page)[1]))
			return rowsOf(page)
		}
		send(1, 2)
		shown := refresh()
		Equal(t, "the top, and the bottom", fmt.Sprint(shown[:3], shown[49:]), "[1-1 1-0 0-59] [0-12]")
		Equal(t, "with nothing new", fmt.Sprint(refresh()), fmt.Sprint(shown))
		lacks(t, page, "Left out")

		send(0, 100)
		send(1, 3)
		shown = refresh()
		Equal(t, "after too many", fmt.Sprint(shown[:1], shown[46:]), "[0-159] [0-113 1-4 1-3 1-2]")
		Contains(t, page, "Left out 53 offsets")
		send(1, 1)
		shown = refresh()
		send(0, 51)
		page = s.get(linkOf(page, "Stop following"))
		Equal(t, "once stopped", fmt.Sprint(rowsOf(page)), fmt.Sprint(shown))
		lacks(t, page, `<main id="live" hx-get`)
		Equal(t, "the page after", rowsOf(s.get(linkOf(page, "Later")))[0], "0-160")
		Contains(t, s.get(linkOf(page, "Follow live")), "Left out 54 offsets")
	})
}

func TestSlowFollowersHoldUpNoSearchAndNoOtherFollower(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(3, 10)
	ctx, cancel := context.WithCancel(t.Context())
	var stuck, ended sync.WaitGroup
	for range 10 {
		search, err := w.svc.Records().Search(ctx, records.SearchQuery{Topic: topic, Follow: true})
		Check(t, err)
		stuck.Add(1)
		ended.Go(func() {
			_ = search.Run(ctx, func([]record.Entry, *record.Progress) error { stuck.Done(); <-ctx.Done(); return ctx.Err() })
		})
	}
	stuck.Wait()
	m := w.terminal()
	Equal(t, "a search", strings.Count(m.run("records", topic, "--search", "record"), "\n"), 30)
	followed := m.run("records", topic, "--search", "record", "--follow", "--offset", "0", "--limit", "30")
	Equal(t, "a follower", strings.Count(followed, "\n"), 30)
	cancel()
	ended.Wait()
}

func TestNoEmptyPageIsOfferedAfterTheLastTransaction(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, m := w.Topic(1, 0), w.terminal()
		producer := w.NewClient(kgo.TransactionalID(Name("txn")))
		for _, count := range []int{2, 100, 2} { // only the 100 are committed
			batch := make([]*kgo.Record, count)
			for i := range batch {
				batch[i] = &kgo.Record{Topic: topic}
			}
			Check(t, producer.BeginTransaction())
			Check(t, producer.ProduceSync(t.Context(), batch...).FirstErr())
			Check(t, producer.EndTransaction(t.Context(), count == 100))
		}
		Eventually(t, "the last marker", func() bool { return strings.Count(m.run("records", topic, "--aborted"), "aborted") == 4 })
		last := m.get(linkOf(m.get("/log?show=first&topic="+topic), "Later"))
		Equal(t, "the last page", fmt.Sprint(rowsOf(last)[49], linkOf(last, "Later")), "0-102")
		Contains(t, last, "Show the aborted records here")
		first := m.get(linkOf(last, "Earlier"))
		Equal(t, "the first page", fmt.Sprint(rowsOf(first)[0], linkOf(first, "Earlier")), "0-3")
	})
}

func TestBatchesOpenAtTheEndAndGoBothWays(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, m := w.Topic(1, 0), w.terminal()
		for i := range 120 {
			w.Produce(topic, 1, 3*i, 3*i+3)
		}
		w.Trim(topic, 0, 4)
		get := func(query string) api.Batches {
			return decode[api.Batches](t, m.call("GET /batches?partition=0&topic="+topic+query, "", http.StatusOK))
		}
		var backward []api.Batch
		const back = "&backward=true&limit=7"
		for page := get(back); len(page.Items) > 0; page = get(fmt.Sprint(back, "&offset=", page.From)) {
			backward = append(page.Items, backward...)
		}
		offsetsOf := func(batches []api.Batch) (all []int64) {
			for _, b := range batches {
				all = append(all, b.First, b.Last)
			}
			return all
		}
		Equal(t, "backward", fmt.Sprint(offsetsOf(backward)), fmt.Sprint(offsetsOf(get("&limit=1000").Items)))

		Contains(t, m.run("topics", "batches", topic, "--partition", "0", "--backward", "--limit", "1"), " 359 ")
		Contains(t, m.said, "more before --offset")

		page := m.get(linkOf(m.get("/log?partition=0&topic="+topic), "Batches"))
		Contains(t, page, "359</a>")
		Equal(t, "at the end", linkOf(page, "Later"), "")
		for linkOf(page, "Earlier") != "" {
			page = m.get(linkOf(page, "Earlier"))
		}
		Contains(t, page, ">Later<", ">End<")
		lacks(t, page, "359</a>")
		Contains(t, m.get(linkOf(m.get("/log?partition=0&offset=9&topic="+topic), "Batches")), `name="offset" value="9"`)
	})
}
