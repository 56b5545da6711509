package files

import (
	"bytes"
	"encoding/csv"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const described = `
Consumer group 'my app' has no active members.

GROUP           TOPIC           PARTITION  LEADER-EPOCH    CURRENT-OFFSET  LOG-END-OFFSET  LAG             CONSUMER-ID     HOST            CLIENT-ID
my app          orders          1          4               1204            2000            796             -               -               -
my app          orders          2          -               -               2000            -               c 1-daa7        /127.0.0.1      c 1
my app          orders          0          -               7               20              13              -               -               -
`

const snapshotJSON = `{
  "format": "tidemark-snapshot",
  "version": 1,
  "offsets": [
    {"group":"my app","topic":"orders","partition":0,"offset":7},
    {"group":"my app","topic":"orders","partition":1,"offset":1204}
  ]
}`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("orders,0,7\r\norders,1,1204\r\n")
	for name, text := range map[string]string{
		"three columns": "orders,1,1204\norders,0,7\n\n",
		"four columns":  "\"my app\",orders,0,7\nmy app,\"orders\",\"1\",\"1204\"",
		"Kafka's warnings": "\nWarn: Partition 1 from topic orders is empty. " +
			"Falling back to latest known offset.\norders,0,7\n[2027-01-01 10:00:00,123] WARN New offset (99) is higher, 3, " +
			"4\norders,1,1204\n",
		"a repeat":   "orders,0,7\norders,1,1204\norders,0,7\n",
		"PowerShell": powerShell,
		"Excel in Europe": "\ufeffsep=;\r\nOffsets, week 5;;\r\n;;\r\nOffset;Topic;Partition;\r\n7,00;orders;0;\r\n1 " +
			"204;orders;1;\r\n;;;\r\n",
		"a title": "Offsets before the deploy\n\n\torders\t0\t7\n\torders\t1\t1204\n",
		"spaces":  " orders , 0 , 7 \r orders, 1, \"1,204\" \r",
		"our lag table": "group,topic,partition,committed,log_start,lag\nmy app,orders,0,7,0,\nmy app,orders,1,1204,0,5\nmy " +
			"app,orders,2,-,0,\n",
		"--describe":        described,
		"an old --describe": "TOPIC PARTITION CURRENT-OFFSET LAG\norders 0 7 1\norders 1 1204 1\n",
		"a dry run":         "GROUP   TOPIC   PARTITION  NEW-OFFSET\nmy app  orders  0          7\nmy app  orders  1          1204\n",
		"JSON":              "\ufeff" + snapshotJSON,
	} {
		file, err := Read(strings.NewReader(text), "my app")
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		var got strings.Builder
		err = writeKafkaCSV(&got, offsets.StreamOf(file.Offsets), true)
		if err != nil || got.String() != "my app,orders,0,7\nmy app,orders,1,1204\n" {
			t.Errorf("%s: got %q, %v", name, got.String(), err)
		}
	}
}

func TestBadFilesAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                     "holds no offsets",
		"orders,0,7":                                           "Line 1: The row names no group",
		"g,orders,0,7\n\ng,orders,0,8":                         "Line 3: g on orders/0 has offset 8 here, and 7 on line 1",
		"g,orders,0,7\ng,orders,1,1.23457E+11":                 "Line 2: \"1.23457E+11\" was rounded",
		"g,orders,0,1234567890123450":                          "Line 1: 1234567890123450 looks rounded",
		"g,orders,0,7\ng,orders,1,":                            "Line 2: The row has 3 values",
		"g,orders,0,7\ng,orders,1,1,204":                       "Line 2: The row has 5 values",
		"g,orders,0,7\ng,orders,1,-1":                          "Line 2: \"-1\" is negative",
		"g,orders,0,7\ng,orders,1,1.204":                       "Line 2: \"1.204\" is not a whole number",
		"g,orders,x,7\ng,orders,1,8":                           `Line 1: "x" is not a partition`,
		"g orders 0 7\ng,orders,1,8":                           "Line 1: This is not a row",
		"g,orders,0,7\ng,orders,1,8\ng,Total,1,15":             "Line 3: The row is a total",
		"g,orders,0,7\nTotal":                                  "Line 2: The row has 1 value",
		"g,orders,0,7\n\"g,orders,1,8":                         "Line 2:",
		"g,my orders,0,7":                                      "Line 1: \"my orders\" is not a topic name",
		"caf\xe9,orders,0,7":                                   "Line 1: The group name \"caf\\xe9\"",
		"Error: group 'h' is Stable.\ng,t,0,7":                 "Line 1: The tool failed",
		strings.Split(described, "04 ")[0]:                     "Line 5: The row has 5 values",
		strings.Replace(snapshotJSON, "1204", "1.204e+21", 1):  "Line 6: \"1.204e+21\" was rounded",
		strings.Replace(snapshotJSON, `,"offset":1204`, "", 1): "Line 6: The offset is missing",
		strings.Replace(snapshotJSON, `"partition":1`, `"partition":0`, 1): "Line 6: my app on orders/0 has offset 1204 here, and " +
			"7 on line 5",
		strings.Replace(snapshotJSON, `"version": 1`, `"version": 2`, 1):    "version 2",
		snapshotJSON[:len(snapshotJSON)-5]:                                  "cut short",
		snapshotJSON + snapshotJSON:                                         "More follows",
		`{"offsets": []}`:                                                   "not a Tidemark snapshot",
		`{"format":"tidemark-snapshot","a":` + strings.Repeat("[", 100_000): "exceeded max depth",
	} {
		if _, err := Read(strings.NewReader(text), ""); !usererr.Invalid.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestFileAboveTheLimitIsRefused(t *testing.T) {
	if _, err := Read(endless{}, ""); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Fatal(err)
	}
}

func drawSet(t *rapid.T) snapshot.Set {
	names := rapid.OneOf(rapid.SampledFrom([]string{
		"=1+1", "'=x", "'a", " a ", "a;b", `"`, "Warn: x", "# a", "topic", "7",
		"", "a\nb", "a\n\n\"b\",t,0,1\n", "a\rb", "$ x", "GROUP  x", "red\x1b[31m", "<html", "[\"", "-",
	}), rapid.StringMatching(`[ -~é]{1,8}`))
	set := snapshot.Set{ClusterID: "cluster", Offsets: rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) snapshot.Saved {
		p := offsets.Partition{Topic: rapid.SampledFrom([]string{"orders", "-x", "3"}).Draw(t, ""), ID: rapid.Int32Min(0).Draw(t, "")}
		commit := offsets.Commit{
			Offset: rapid.Int64Range(0, 1e15-1).Draw(t, ""),
			Epoch:  rapid.Int32Range(-1, 1).Draw(t, ""), Metadata: rapid.StringN(0, 2, -1).Draw(t, ""),
		}
		resumes := []snapshot.Resume{{}, {By: snapshot.LastRead, Timestamp: -1, Disorder: 5, Partitions: 3}}
		return snapshot.Saved{
			Resume: rapid.SampledFrom(resumes).Draw(t, ""), Share: rapid.Bool().Draw(t, ""),
			Group: names.Draw(t, ""), Partition: p, Commit: commit, TopicID: "id of " + p.Topic,
		}
	}), 1, 6, func(s snapshot.Saved) offsets.GroupPartition { return s.GroupPartition }).Draw(t, "offsets")}
	if err := set.Check(); err != nil {
		t.Fatal(err)
	}
	return set
}

func exportJSON(w io.Writer, set snapshot.Set) error {
	topicIDs := map[string]string{}
	for _, saved := range set.Offsets {
		topicIDs[saved.Topic] = saved.TopicID
	}
	return writeJSON(w, &snapshot.Snapshot{ClusterID: set.ClusterID}, topicIDs, offsets.StreamOf(set.Offsets))
}

func TestWhatWeWriteIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := drawSet(t)
		for format, write := range map[string]func(io.Writer) error{
			"json": func(w io.Writer) error { return exportJSON(w, set) },
			"csv":  func(w io.Writer) error { return writeKafkaCSV(w, offsets.StreamOf(set.Offsets), true) },
			"lag": func(w io.Writer) error {
				sheet := NewLagSheet(w)
				for _, s := range set.Offsets {
					sheet.Add(&offsets.Group{Name: s.Group, Positions: []offsets.Position{{
						Log: &offsets.Log{Partition: s.Partition}, Commit: offsets.Some(s.Commit),
					}}}, nil)
				}
				return sheet.Close()
			},
		} {
			var text bytes.Buffer
			err := write(&text)
			file, readErr := Read(bytes.NewReader(text.Bytes()), "")
			if err != nil || readErr != nil || !slices.EqualFunc(file.Offsets, set.Offsets, func(a, b snapshot.Saved) bool {
				return a == b && file.ClusterID == set.ClusterID ||
					format != "json" && a.GroupPartition == b.GroupPartition && a.Commit == offsets.At(b.Offset)
			}) {
				t.Fatalf("%s came back as %+v, %v, %v", text.String(), file, err, readErr)
			}
		}
	})
}

func TestEditedOffsetLosesItsMetadata(t *testing.T) {
	var text strings.Builder
	saved := snapshot.Saved{
		Group: "g", Topic: "t",
		Offset: 5, Epoch: 3, Metadata: "m",
	}
	if err := exportJSON(&text, snapshot.Set{Offsets: []snapshot.Saved{saved}}); err != nil {
		t.Fatal(err)
	}
	file, err := Read(strings.NewReader(strings.Replace(text.String(), `"offset":5`, `"offset":9`, 1)), "")
	if err != nil || file.Offsets[0].Commit != offsets.At(9) {
		t.Fatalf("%+v, %v", file, err)
	}
}

func TestSheetsHoldNoFormulas(t *testing.T) {
	var text bytes.Buffer
	sheet := NewSheet(&text, "=1+1", "+1", "-x", "@a", " \t=1", "a;=1", "a\n=1", "plain")
	sheet.Numbers(offsets.Some[int64](-5), offsets.Maybe[int64]{}).EndRow()
	if err := sheet.Close(); err != nil {
		t.Fatal(err)
	}
	reader := csv.NewReader(&text)
	reader.FieldsPerRecord = -1
	rows, err := reader.ReadAll()
	if got, want := fmt.Sprintf("%q", rows), `[["'=1+1" "'+1" "'-x" "'@a" "' \t=1" "a;=1" "a\n=1" "plain"] ["-5" ""]]`; err != nil ||
		got != want {
		t.Fatal(got, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		described, snapshotJSON, rpkRunning, kafkactl, connectJSON, `{"t":{"0":1}}`,
		"orders,0,7\n", "t:0:1\n", "Topic;Partition;Offset\n\"a\nb\";1;\"2\"\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Read(strings.NewReader(text), "g")
		if err != nil {
			if !usererr.Invalid.Is(err) {
				t.Fatal(err)
			}
			return
		}
		if rows := len(file.Offsets); file.AtLogEnds() == nil && (file.Check() != nil || len(file.Offsets) != rows) {
			t.Fatalf("%+v", file)
		}
	})
}
