package files

import (
	"regexp"
	"strings"
	"unicode/utf8"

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

// readAny tells the kind of a file from its content, and reads it.
func readAny(text, group string, file *File, rows *rowSet) error {
	for _, kind := range unreadable {
		if kind.start.MatchString(text) {
			return usererr.Invalid.Errorf("The file is %s.", kind.advice)
		}
	}
	document, isJSON := jsonIn(text)
	switch {
	case !isJSON:
		return readTable(text, group, file, rows)
	case !utf8.ValidString(document):
		return usererr.Invalid.Errorf("The file is not UTF-8. Save it as UTF-8 and try again.")
	case namesOurFormat.MatchString(document):
		return readSnapshot(document, file, rows)
	case startsLikeSpark.MatchString(document):
		return readSpark(document, group, rows)
	case startsLikeConnect.MatchString(document):
		return readConnect(document, group, rows)
	}
	return errOtherJSON
}

var errOtherJSON = usererr.Invalid.Errorf(`The file is JSON, but not a Tidemark snapshot, which has "format": %q and a "version". `+
	`Nor is it Spark's {"orders":{"0":12}}, or a sink's offsets from Kafka Connect. `+
	"Save it as rows of group,topic,partition,offset.", jsonFormat)

// jsonIn returns the JSON that a file holds, without a fence, prompt or comment around it. Its lines keep their numbers.
func jsonIn(text string) (document string, found bool) {
	wraps := func(line string) bool {
		line = strings.TrimSpace(line)
		return line == "" || isNoise(line) || strings.HasPrefix(line, "//")
	}
	above := 0
	for ; !startsLikeJSON.MatchString(text); above++ {
		line, rest := cutLine(text)
		if !wraps(line) || above == longestTitle {
			return "", false
		}
		text = rest
	}
	if end := strings.LastIndexByte(text, '}') + 1; end > 0 && wraps(text[end:]) {
		text = text[:end]
	}
	return strings.Repeat("\n", above) + text, true
}
