package files

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
)

// longFile has 3,000 rows, which each take 2 KB, so that the window moves several times.
func longFile(start, row, end string) string {
	var text strings.Builder
	text.WriteString(start)
	for n := range 3000 {
		_, _ = fmt.Fprintf(&text, row, n, strings.Repeat("é", 1000+n%7))
	}
	return text.String() + end
}

func TestLongFilesKeepTheirRowsAndLineNumbers(t *testing.T) {
	const (
		header, csvRow = "topic,partition,offset,note\r\n", "t,%d,7,\"%s\r\nmore\"\r\n"
		jsonRow        = `{"group":"g","topic":"t","partition":%d,"offset":7,"note":"%s"}` + "\n,\n"
		lastRow        = `{"group":"g","topic":"t","partition":3000,"offset":7}]`
		format         = `"format":"tidemark-snapshot","version":1,"topic_ids":null`
	)
	for _, c := range []struct{ text, want string }{
		{longFile(header, csvRow, "t,3000,7"), "3001 rows"},
		{longFile(header, csvRow, "t,5,8"), "Line 6002: g on t/5 has offset 8 here, and 7 on line 12."},
		{longFile("```\n{"+format+`,"offsets":[`, jsonRow, lastRow+"}\n```\n"), "3001 rows"},
		{longFile(`{"offsets":[`, jsonRow, lastRow+","+format+"}"+strings.Repeat(" ", 6*maxLine)), "3001 rows"},
		{longFile("\n{"+format+`,"offsets":[`, jsonRow, "{}]}"), "Line 6002: The row names no group."},
		{longFile("{"+format+`,"offsets":[`, jsonRow, lastRow+`,"name":"caf`+"\xe9\"}"), "not UTF-8"},
		{longFile("{"+format+`,"offsets":[`, jsonRow, ""), "cut short"},
		{"t,0,7\nt,1,7" + strings.Repeat(" ", maxLine-5), "2 rows"},
		{"t,0,7\n" + strings.Repeat(",", 9*maxLine), "Line 2: This is longer than 1 MiB"},
		{"{" + format + ",\n\"note\":\"" + strings.Repeat("x", 2*maxLine) + `"}`, "Line 2: This is longer than 1 MiB"},
	} {
		file, err := Read(strings.NewReader(c.text), "g")
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(len(file.Offsets), " rows")
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%.60q: got %.200s, want %s", c.text, got, c.want)
		}
	}
}

// heapProbe notes, when it is read, how much memory is in use.
type heapProbe struct{ inUse *uint64 }

func (p heapProbe) Read([]byte) (int, error) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	*p.inUse = stats.HeapAlloc
	return 0, io.EOF
}

func TestTheTextOfAFileIsNotHeld(t *testing.T) {
	var atStart, atEnd uint64
	parts := []io.Reader{heapProbe{&atStart}, strings.NewReader("topic,partition,offset,note\n")}
	note := strings.Repeat("x", 100<<10) + "\n"
	for n := range 400 {
		parts = append(parts, strings.NewReader(fmt.Sprint("topic-", n, ",0,7,")), strings.NewReader(note))
	}
	file, err := Read(io.MultiReader(append(parts, heapProbe{&atEnd})...), "g")
	if err != nil || len(file.Offsets) != 400 || atEnd > atStart+16<<20 {
		t.Fatalf("the heap went from %d to %d bytes: %v", atStart, atEnd, err)
	}
}
