package files

import (
	"regexp"
	"strings"

	"tidemark/internal/usererr"
)

// unreadable is the files that people bring by mistake, by how they start, each with what to do.
// A byte that is not UTF-8, as in the signatures D0 CF 11 and 1F 8B, can only be matched by a dot.
var unreadable = []struct {
	start  *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`^PK\x03\x04`), "a workbook, such as .xlsx, or a ZIP archive. Save the sheet as CSV, or unpack the archive"},
	{regexp.MustCompile(`^..\x11`), "an old Excel workbook, or one with a password. Save the sheet as CSV"},
	{regexp.MustCompile(`^\x1f.`), "compressed with gzip. Unpack it first"},
	{regexp.MustCompile(`^(%PDF-|\{\\rtf)`), "a PDF or rich text document. Copy its table into a plain text file"},
	{regexp.MustCompile(`(?i)^\s*<(\?xml|!doctype|html|table)`), "XML or a web page. Save its table as CSV"},
	{regexp.MustCompile(`^.{0,1000}\x00`), "binary, or UTF-16 with no byte order mark. Save it as text in UTF-8"},
	{regexp.MustCompile(`^v\d\r?\n\{`), "from the log of a Spark checkpoint. Its last line has the offsets at which a batch ends. " +
		"If that batch was committed, save the line by itself"},
}

var (
	startsLikeJSON = regexp.MustCompile(`^\s*(\{\s*["}]|\[[\s\[{]*"|\[\s*\]\s*$)`)
	namesOurFormat = regexp.MustCompile(`"format"\s*:\s*"` + jsonFormat + `"`)
)

// readAny tells the kind of a file from how it starts, and reads it.
func readAny(in *window, group string, file *File, rows *rowSet) error {
	for _, kind := range unreadable {
		if kind.start.MatchString(in.text) {
			return usererr.Invalid.Errorf("The file is %s.", kind.advice)
		}
	}
	document, above, isJSON := jsonIn(in.text)
	if !isJSON {
		return readTable(in, group, file, rows)
	}
	in.text = document
	r := newJSONReader(in, above+1)
	switch {
	case namesOurFormat.MatchString(document):
		return readSnapshot(r, file, rows)
	case startsLikeSpark.MatchString(document):
		return readSpark(r, group, rows)
	case startsLikeConnect.MatchString(document):
		return readConnect(r, group, rows)
	case in.ended:
		return errOtherJSON
	}
	err := readSnapshot(r, file, rows) // which may name its format after its rows
	if err != nil && rows.count == 0 {
		return errOtherJSON
	}
	return err
}

var errOtherJSON = usererr.Invalid.Errorf(`The file is JSON, but not a Tidemark snapshot, which has "format": %q and a "version". `+
	`Nor is it Spark's {"orders":{"0":12}}, or a sink's offsets from Kafka Connect. `+
	"Save it as rows of group,topic,partition,offset.", jsonFormat)

// wrapsJSON reports whether a line is a fence, prompt or comment.
func wrapsJSON(line string) bool {
	line = strings.TrimSpace(line)
	return len(line) <= maxLine && (line == "" || isNoise(line) || strings.HasPrefix(line, "//"))
}

// jsonIn returns a file from where its JSON starts, and how many lines wrap it above.
func jsonIn(text string) (document string, above int, found bool) {
	for ; !startsLikeJSON.MatchString(text); above++ {
		line, rest := cutLine(text)
		if !wrapsJSON(line) || above == longestTitle {
			return "", 0, false
		}
		text = rest
	}
	return text, above, true
}
