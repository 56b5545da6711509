package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"tidemark/handlers"
	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
)

// launchWithToken starts the program on a cluster, for a terminal that is also signed in.
func launchWithToken(t *testing.T, c *Cluster) (*program, *terminal) {
	p := launch(t, Tidemark(t, "serve", "--brokers", c.Brokers[0], "--database-url", Database(t)))
	p.setUp(p.setupPath())
	return p, p.terminal()
}

// writeRows makes a file that is too large to build in memory.
func writeRows(t *testing.T, start string, rows int, row func(n int) string, end string) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "rows"))
	Check(t, err)
	out := bufio.NewWriter(file)
	_, _ = out.WriteString(start)
	for n := range rows {
		_, _ = out.WriteString(row(n))
	}
	_, _ = out.WriteString(end)
	Check(t, out.Flush())
	Check(t, file.Close())
	return file.Name()
}

// wideCSV is 250 MiB, in as many rows as a file may have.
func wideCSV(t *testing.T) string {
	return writeRows(t, "", offsets.MaxRows, func(n int) string {
		return fmt.Sprintf("group-%0100d,topic-%04d,%d,%010d\n", n/50, n/25%200, n%25, 1e9+n)
	}, "")
}

// postFile sends a file to the API, or as a page's form.
func (m *terminal) postFile(path, name string, status int) string {
	file, err := os.Open(name)
	Check(m.t, err)
	defer func() { _ = file.Close() }()
	own := *m.site // since a site serves one request at a time
	own.header = http.Header{"Authorization": {"Bearer " + m.token}}
	if strings.HasPrefix(path, api.Prefix) {
		return own.do(http.MethodPost, path, "", file, status)
	}
	start := strings.NewReader("--b\r\nContent-Disposition: form-data; name=file; filename=offsets\r\n\r\n")
	form := io.MultiReader(start, file, strings.NewReader("\r\n--b--\r\n"))
	return own.do(http.MethodPost, path, "multipart/form-data; boundary=b", form, status)
}

// connect sends the start of a request, as it is, with the terminal's token and sign-in.
func (m *terminal) connect(request string, more ...string) net.Conn {
	conn, err := new(net.Dialer).DialContext(m.t.Context(), "tcp", strings.TrimPrefix(m.base, "http://"))
	Check(m.t, err)
	m.t.Cleanup(func() { _ = conn.Close() })
	headers := append([]string{"Host: localhost", "Authorization: Bearer " + m.token}, more...)
	for _, cookie := range m.client.Jar.Cookies(m.last.Request.URL) {
		headers = append(headers, "Cookie: "+cookie.String())
	}
	_, err = io.WriteString(conn, request+" HTTP/1.1\r\n"+strings.Join(headers, "\r\n")+"\r\n\r\n")
	Check(m.t, err)
	return conn
}

const importPath = api.Prefix + "/snapshots/import"

func TestLoadOfFiveLargeUploadsAtOnce(t *testing.T) {
	underLoad(t)
	p, m := launchWithToken(t, Fake(t))
	csv := wideCSV(t)
	json := writeRows(t, `{"format":"tidemark-snapshot","version":1,"offsets":[`, offsets.MaxRows-1, func(n int) string {
		const row = `{"group":"group-%05d","topic":"topic-%04d","partition":%d,"offset":7,"saved_offset":7,"metadata":"%028d"},` + "\n"
		return fmt.Sprintf(row, n/50, n/25%200, n%25, n)
	}, `{"group":"last","topic":"t","partition":0,"offset":7}]}`)
	for range 20 { // senders that stall, and would hold any slot
		_, err := m.connect("POST "+importPath, "Content-Length: 260000000").Write(make([]byte, 2<<20))
		Check(t, err)
	}
	var uploads sync.WaitGroup
	for _, upload := range [][2]string{
		{importPath, csv}, {importPath, json}, {importPath, csv}, {"/snapshots/import", csv}, {"/snapshots/import", json},
	} {
		uploads.Go(func() { m.postFile(upload[0], upload[1], http.StatusOK) })
	}
	uploads.Wait()
	Equal(t, "whole snapshots", strings.Count(m.run("snapshots", "list"), " 2000000 "), 5)
	p.stayedUnderMemoryCap(t)
}

func TestLoadOfTheLargestExportComingBack(t *testing.T) {
	underLoad(t)
	p, m := launchWithToken(t, Fake(t))
	json := writeRows(t, `{"format":"tidemark-snapshot","version":1,"offsets":[`, offsets.MaxRows-1, func(n int) string {
		return fmt.Sprintf(`{"group":"group-%05d","topic":"topic-%04d","partition":%d,"offset":%d,"saved_offset":%[4]d,"leader_epoch":3,`+
			`"resume":{"by":"first-unread","timestamp":1801387800000,"partitions":25}},`, n/50, n/25%200, n%25, n)
	}, `{"group":"last","topic":"t","partition":0,"offset":7}]}`)
	m.run("snapshots", "import", json)
	exported := m.run("snapshots", "export", "1")
	Equal(t, "it is above the limit for other files", len(exported) > 256<<20, true)
	Contains(t, m.postFile("/snapshots/import", fileOf(t, "all.json", exported), http.StatusOK), "2,000,000")
	_, rows, _ := strings.Cut(exported, `"offsets"`)
	Equal(t, "the rows came back", strings.HasSuffix(m.run("snapshots", "export", "2"), rows), true)
	p.stayedUnderMemoryCap(t)
}

func TestLoadOfOddLargeBodies(t *testing.T) {
	underLoad(t)
	c := Fake(t)
	topic := c.Topic(100, 0)
	p, m := launchWithToken(t, c)
	repeated := func(start, part string, mib int, end string) string {
		piece := strings.Repeat(part, 1<<20/len(part))
		return writeRows(t, start, mib, func(int) string { return piece }, end)
	}
	const plans, refused = api.Prefix + "/plans", http.StatusUnprocessableEntity
	const offsetsPlan = `{"strategy":"offsets","all_groups":true,"options":{"create_group":true},"offsets":[`
	padding := strings.Repeat("x", 2600)
	var uploads sync.WaitGroup
	for _, upload := range []struct {
		path, file string
		status     int
		want       string
	}{
		{importPath, repeated("", "g,t,0,7\n", 250, ""), refused, "more than 2,000,000"},
		{importPath, repeated("g,t,0,7\n", ",", 250, "x"), refused, "longer than 1 MiB"},
		{importPath, repeated(`{"format":"tidemark-snapshot","x":[`, "0,", 250, "0]}"), refused, "longer than 1 MiB"},
		{plans + "/from-file?create_group=true", writeRows(t, "group,topic,partition,offset,note\n", 100_000, func(n int) string {
			return fmt.Sprintf("group-%d,%s,%d,0,%s\n", n/100, topic, n%100, padding)
		}, ""), http.StatusOK, `"total":100000`},
		{plans, repeated(offsetsPlan, "{},", 15, "{}]}"), http.StatusRequestEntityTooLarge, "JSON objects"},
		{plans, repeated(offsetsPlan, "{},", 1, "{}]}"), refused, "required"},
		{plans, repeated(offsetsPlan, "0,", 3, "0]}"), refused, "expected object"},
		{plans, writeRows(t, offsetsPlan, 200_000, func(n int) string {
			return fmt.Sprintf(`{"group":"g%d","topic":%q,"partition":%d,"offset":0},`, n/100, topic, n%100)
		}, fmt.Sprintf(`{"group":"last","topic":%q,"partition":0,"offset":0}]}`, topic)), http.StatusOK, `"total":200001`},
		{"/log/formats?topic=" + topic, repeated("", "x", 11, ""), http.StatusOK, topic},
	} {
		for range 5 {
			uploads.Go(func() { Contains(t, m.postFile(upload.path, upload.file, upload.status), upload.want) })
		}
		uploads.Wait()
		p.stayedUnderMemoryCap(t)
	}
}

func TestLoadOfClientsThatStallOnDownloads(t *testing.T) {
	underLoad(t)
	c := Fake(t)
	topic := c.Topic(100, 1)
	for g := range 2000 {
		c.Commit(fmt.Sprintf("group-%060d", g), topic, make([]int64, 100)...)
	}
	c.CreateTopic("records", 1, 1, nil)
	c.Produce("records", 1, 0, 200_000)
	p, m := launchWithToken(t, c)
	m.postFile(importPath, wideCSV(t), http.StatusOK)
	m.run("reset", "--all-groups", "--all-topics", "--to-latest", "--execute", "--export")

	var stalled []*http.Response
	for path, clients := range map[string]int{
		"/snapshots/1/export": 10, api.Prefix + "/snapshots/1/export?format=csv": 10, api.Prefix + "/snapshots/1?limit=0": 10,
		"/plans/1/export": 10, api.Prefix + "/plans/1?limit=100000": 10, "/audit.csv": 10, "/lag.csv": 10, "/metrics": 10,
		api.Prefix + "/groups?partitions=true&limit=0": 10, "/log.jsonl?topic=records": 2, api.Prefix + "/records/search?topic=records": 2,
	} {
		for range clients {
			response, err := http.ReadResponse(bufio.NewReader(m.connect("GET "+path)), nil) //nolint:bodyclose // Its connection is closed.
			Check(t, err)
			Equal(t, "the status of "+path, response.StatusCode, http.StatusOK)
			response.Request = &http.Request{RequestURI: path}
			stalled = append(stalled, response) //nolint:bodyclose // Its connection is closed.
		}
	}
	m.run("snapshots", "take", "--group", fmt.Sprintf("group-%060d", 1))
	Equal(t, "the lines that another client gets meanwhile", strings.Count(m.get("/plans/1/export"), "\n"), 200_000)

	time.Sleep(handlers.StallTimeout + 30*time.Second) // a read before then would be progress
	for _, response := range stalled {
		_, err := io.Copy(io.Discard, response.Body)
		Equal(t, response.Request.RequestURI+" was dropped, and does not look whole", err != nil, true)
	}
	m.run("records", "records", "--search", "no such text") // the stalled searches had every slot
	p.stayedUnderMemoryCap(t)
}
