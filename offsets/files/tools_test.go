package files

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"tidemark/internal/usererr"
	"tidemark/offsets"
)

const (
	billing = "billing,orders,0,12\nbilling,orders,1,7\n"

	rpkRunning = `GROUP                  billing
COORDINATOR-NODE       0
COORDINATOR-PARTITION  __consumer_offsets/9
STATE                  Stable
BALANCER               cooperative-sticky
MEMBERS                1
TOTAL-LAG              21

TOPIC   PARTITION  CURRENT-OFFSET  LOG-START-OFFSET  LOG-END-OFFSET  LAG  MEMBER-ID  CLIENT-ID  HOST
orders  0          12              0                 20              8    rpk-1f     rpk        127.0.0.1
orders  1          7               0                 20              13
orders  2          -               0                 0               -    rpk-1f     rpk        127.0.0.1
`
	kafkactl = `TOPIC    PARTITION   NEWEST_OFFSET   OLDEST_OFFSET   CONSUMER_OFFSET   LEAD   LAG
orders   0           20              0               12                12     8
orders   1           20              0               7                 7      13

CLIENT_HOST   CLIENT_ID   GROUP_INSTANCE_ID   TOPIC    ASSIGNED_PARTITIONS
/10.0.0.5     app                             orders   0,1
`
	connectJSON = `{"offsets": [
  {"partition": {"kafka_topic": "orders", "kafka_partition": 1}, "offset": {"kafka_offset": 7}},
  {"offset": {"kafka_offset": "12"}, "partition": {"kafka_partition": 0, "kafka_topic": "orders"}}
]}`
)

func asCSV(t *testing.T, text, group string) string {
	t.Helper()
	file, err := Read(strings.NewReader(text), group)
	if err != nil {
		return err.Error()
	}
	var got strings.Builder
	if err := writeKafkaCSV(&got, offsets.StreamOf(file.Offsets), true); err != nil {
		t.Fatal(err)
	}
	return got.String()
}

func TestFilesOfOtherTools(t *testing.T) {
	table := "GROUP    TOPIC   PARTITION  CURRENT-OFFSET  LAG\nbilling  orders  0          12              8\n" +
		"billing  orders  1          7               13\n"
	for name, text := range map[string]string{
		"Kafka 0.8": "Group   Topic  Pid Offset logSize Lag Owner\nbilling orders 0   12     20      8   none\n" +
			"billing orders 1   7      20      13  none\n",
		"Kafka 0.9": "GROUP, TOPIC, PARTITION, CURRENT OFFSET, LOG END OFFSET, LAG, OWNER\nbilling, orders, 0, 12, 20, 8, c_/10.0.0.5\n" +
			"billing, orders, 1, 7, 20, 13, c_/10.0.0.5\nbilling, orders, 2, unknown, 0, unknown, c_/10.0.0.5\n",
		"Kafka 0.10":   table + "billing  orders  2          unknown         unknown\n",
		"a prompt":     "$ kafka-consumer-groups --bootstrap-server a:9092,b:9092 \\\n> --describe --group billing\n\n" + table + "$ ",
		"other shells": table + "ops@jump:~$ ls\n[ops@jump bin]# \nbash-5.1$ exit\nPS C:\\kafka> \n(venv) ops@mac ~ % \n❯ \n",
		"a prompt with a list": "$ kafka-get-offsets --bootstrap-server a:9092,b:9092 --topic orders --partitions 0,1\n" +
			"orders:0:12\norders:1:7\n$\n",
		"members too": table + "\nGROUP    CONSUMER-ID  HOST       CLIENT-ID  #PARTITIONS\nbilling  app-1f       /10.0.0.5  app        2\n",
		"Markdown": "| Topic | Partition | Offset |\n|:--|--:|--:|\n| orders | 0 | 12 |\n" +
			"| orders | 1 | 7 |\n| orders | 2 | - |\n",
		"psql":       " topic  | partition | offset\n--------+-----------+-------\n orders | 0 | 12\n orders | 1 | 7\n(2 rows)\n",
		"rpk":        rpkRunning,
		"rpk's seek": "orders 0 12\norders 1 7\n",
		"kafkactl":   kafkactl,
		"Spark":      `{"orders":{"1":7,"0":12}}`,
		"Connect":    connectJSON,

		"in colour":         strings.ReplaceAll(kafkactl, "TOPIC", "\x1b[1mTOPIC\x1b[0m"),
		"JSON in a fence":   "```json\n// for the job\n" + `{"orders":{"1":"7","0":"12"}}` + "\n```\n",
		"JSON from a shell": "$ curl connect:8083/connectors/s3/offsets\n" + connectJSON + "$ ",

		"a time of day as a title":   "2027-01-04T10:30:15\norders,0,12\norders,1,7\n",
		"a title like a seek file":   "Week 5 2027\nTOPIC PARTITION OFFSET\norders 0 12\norders 1 7\n",
		"a title that names columns": "Offsets by topic and partition\norders,0,12\norders,1,7\n",
		"a title of two lines":       "\"Offsets,\nweek 5\",,\ntopic,partition,offset\norders,0,12\norders,1,7\n",
		"stray quotes":               "the 5\" screen\ntopic,partition,offset,remark\norders,0,12\n# a \"\norders,1,7\n",
		"Excel's own header":         "Column1,Column2,Column3\norders,0,12\norders,1,7\n",
		"in German, above ours":      "Spalte1;Spalte2;Spalte3\ntopic;partition;offset\norders;0;12\norders;1;7\n",
		"some new offsets": "topic,partition,committed,New offset,lag\norders,0,20,12,0\norders,1,-,7\n" +
			"orders,2,20,,0\norders,3,20\n",
	} {
		if got := asCSV(t, text, "billing"); got != billing {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestRpkNamesTheGroupAboveEachTable(t *testing.T) {
	both := rpkRunning + "\n" + strings.ReplaceAll(rpkRunning, "billing", "my app")
	if got := asCSV(t, both, "other"); got != billing+strings.ReplaceAll(billing, "billing", "my app") {
		t.Fatal(got)
	}
}

func TestRowsWithNoNewOffsetAreCounted(t *testing.T) {
	file, err := Read(strings.NewReader("topic,partition,offset,new_offset\nt,0,5,\nt,1,5,0\nt,2,5,\n"), "g")
	if err != nil || len(file.Offsets) != 1 || file.Note != "Left out: 2 rows with no new offset." {
		t.Fatalf("%+v, %v", file, err)
	}
}

func TestWrongFilesAreToldWhatTheyAre(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"PK\x03\x04\x14\x00", "a workbook"},
		{"\xd0\xcf\x11\xe0\xa1\xb1", "an old Excel workbook"},
		{"\x1f\x8b\x08", "gzip"},
		{"t\x00,\x000\x00", "UTF-16 with no byte order mark"},
		{`<?xml version="1.0"?><Workbook>`, "XML"},
		{"v1\n{\"batchWatermarkMs\":0}\n{\"orders\":{\"0\":12}}", "Spark checkpoint"},
		{`[{"topic":"orders","partition":0,"offset":12}]`, "Save it as rows"},
		{`{"version":2,"partitions":[{"topic":"orders"}]}`, "Save it as rows"},
		{`{"name":{"first":"x"},"offsets":7}`, "Save it as rows"},
		{strings.Replace(snapshotJSON, `"partition":1`, `"partition":{}`, 1), `Line 6: "partition" cannot be a JSON object`},
		{strings.Replace(snapshotJSON, `1204`, `"many"`, 1), `Line 6: "offset" cannot be the text`},
		{strings.Replace(snapshotJSON, `"version": 1`, `"version": "1"`, 1), `Line 3: "version" cannot be the text`},
		{`{"orders":{"0":12,"1":-3}}`, `"-3" is negative`},
		{`{"orders":{"0":12,"0":13}}`, "has offset 13 here, and 12"},
		{`{"orders":{"0":12},"parcels":7}`, "topic parcels must be in { }"},
		{`{"orders":{"0":12,"1":null}}`, "The offset is missing"},
		{`{"offsets":[{"partition":{"file":"a.txt"},"offset":{"position":3}}]}`, "a source connector's"},
		{strings.Replace(connectJSON, `{"kafka_offset": 7}`, "null", 1), "Line 2: The offset is null"},
		{"topic,partition,lag\norders,0,8\n", "Line 2: The header above names no column of offsets"},
		{"topic,partition,offset,new offset\norders,0,8,\n", "The column of new offsets is empty"},
		{"group,topic,partition,offset\ng,orders,0,8\n,orders,1,8\n", "Line 3: The row's group is blank"},
		{",orders,0,8\nother,orders,1,8\n", "Line 2: The row has a value where the first row has none"},
		{"billing  orders  0  12  20  8  -\n" + kafkactl, "Line 1: This is a row of a table whose header is missing"},
		{"g,orders,0,7\ng,orders,1,8\nTotal,,1,15", "Line 3: The row is a total"},
		{strings.Repeat("a line of a log\n", 20_000), "first 10,000 lines hold no offsets"},
		{"orders:0:12\norders:1:\n", "Line 2: The row has 2 values"},
		{"orders 0 12\norders 1 1 204\n", "Line 2: The row has 4 values"},
		{"orders 0 -1\norders 1 7\n", "Line 1:"},
		{strings.Split(rpkRunning, "2              0")[0], "Line 10: The row has 3 values"},
		{"Consumer group `g` does not exist or is rebalancing.\norders,0,8\n", "Line 1: The tool failed"},
	} {
		_, err := Read(strings.NewReader(c.text), "g")
		if !usererr.Invalid.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestSparksEndsOfTheLogAreLookedUp(t *testing.T) {
	file, err := Read(strings.NewReader(`{"orders":{"0":-1,"1":-2,"2":9}}`), "g")
	if err != nil || len(file.AtLogEnds()) != 2 {
		t.Fatal(file, err)
	}
	topic := &offsets.Topic{Name: "orders"}
	for id := range int32(2) {
		topic.Logs = append(topic.Logs, offsets.Log{
			Topic: "orders", ID: id, Watermarks: offsets.Some(offsets.Range{Start: 5, End: 20}),
		})
	}
	if err := file.ResolveLogEnds(&offsets.ClusterState{}); err == nil || !strings.Contains(err.Error(), "on orders/0") {
		t.Fatal(err)
	}
	err = file.ResolveLogEnds(&offsets.ClusterState{Topics: map[string]*offsets.Topic{"orders": topic}})
	var got strings.Builder
	err = errors.Join(err, writeSpark(&got, offsets.StreamOf(file.Offsets)))
	if err != nil || got.String() != `{"orders":{"0":20,"1":5,"2":9}}`+"\n" {
		t.Fatal(got.String(), err)
	}
}

func TestExportsForSparkAndConnectAreReadBack(t *testing.T) {
	rows := billing + "billing,orders,10,9007199254740993\nbilling,parcels,0,0\n"
	file, err := Read(strings.NewReader(rows), "")
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []Format{Spark, Connect} {
		download, err := exportOneGroup("x", format, offsets.StreamOf(file.Offsets), 1)
		var text bytes.Buffer
		if err != nil || download.Write(&text) != nil || asCSV(t, text.String(), "billing") != rows {
			t.Errorf("%s: %s, %v", format, text.String(), err)
		}
	}
	if _, err := exportOneGroup("x", Spark, offsets.StreamOf(file.Offsets), 2); !usererr.Invalid.Is(err) {
		t.Error("two groups were exported as one")
	}
}
