package files

import (
	"iter"
	"regexp"
	"strconv"
	"strings"
)

// lines yields each line with its number. A quoted cell that holds line breaks keeps its row in one piece.
func lines(in *window) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for number := 1; in.text != ""; in.fill() {
			line, rest := cutLine(in.text)
			count := 1
			if hasOpenQuote(line) {
				line, rest, count = cutQuotedLines(in.text)
			}
			if !yield(number, line) {
				return
			}
			in.text, number = rest, number+count
		}
	}
}

// cutLine cuts off the first line, however it ends.
func cutLine(text string) (line, rest string) {
	end := strings.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		return text, ""
	case strings.HasPrefix(text[end:], "\r\n"):
		return text[:end], text[end+2:]
	}
	return text[:end], text[end+1:]
}

func hasOpenQuote(line string) bool { return strings.Count(line, `"`)%2 == 1 }

// cutQuotedLines cuts off the lines up to the one that closes the first line's quote. If those are no row of cells,
// the quote was a stray one, and it cuts off just the first.
func cutQuotedLines(text string) (row, rest string, count int) {
	first, afterFirst := cutLine(text)
	for rest, count = afterFirst, 2; rest != ""; count++ {
		line, after := cutLine(rest)
		if hasOpenQuote(line) {
			row = text[:len(text)-len(rest)+len(line)]
			if strings.ContainsFunc(delimiters, func(separator rune) bool { return isOneRow(row, separator) }) {
				return row, after, count
			}
			break
		}
		rest = after
	}
	return first, afterFirst, 1
}

// What tools, their logging, shells and spreadsheets put among the rows.
var (
	chatter = regexp.MustCompile(`(?i)^"?(warn(ing)?:|consumer group ['\x60]|slf4j|log4j:|note:|picked up \w*java|openjdk .* warning:|` +
		`\[\d{4}-\d\d-\d\d |defaulted container |#type |sep=.$|\x60{3}|\(\d+ rows?\)$)`)
	prompt = regexp.MustCompile(`^([$%#❯]|(\(\S+\) )?(\[.*\]|\S+@\S+( \S+)?|\w*sh-[\d.]+|PS .*) ?[$%#>])(\s|$)|` +
		`^>? *--\w|\s--(bootstrap-server|describe|group)\b`)
	rpkGroup   = regexp.MustCompile(`^GROUP(?:  |\t)\s*(\S+(?: \S+)*)$`)
	rpkSummary = regexp.MustCompile(`^(COORDINATOR(-[A-Z]+)?|STATE|BALANCER|MEMBERS|TOTAL-LAG)(\s|$)`)
	// The header of a table of members or states.
	otherHeader = regexp.MustCompile(`\s(ASSIGNED_PARTITIONS|#PARTITIONS|#MEMBERS)(\s|$)`)
	toolError   = regexp.MustCompile(`^("?Error: |ERROR  |Consumer group .* does not exist)`)
)

// isBlank reports whether a line has only empty cells, or is a rule that is drawn across a table, as in Markdown.
func isBlank(line string) bool { return strings.Trim(line, ",;|\t \"\x1a-+=:") == "" }

func isNoise(line string) bool {
	return chatter.MatchString(line) || prompt.MatchString(line) || rpkSummary.MatchString(line) || isNumberedHeader(line)
}

// isNumberedHeader reports whether a line is the header that Excel makes up: Column1, Column2 and so on, in any language.
func isNumberedHeader(line string) bool {
	return strings.ContainsFunc(delimiters, func(separator rune) bool {
		names := cells(line, separator)
		for i, name := range names {
			if name != strings.TrimSuffix(names[0], "1")+strconv.Itoa(i+1) {
				return false
			}
		}
		return len(names) >= 3 && names[0] != "1"
	})
}

var colour = regexp.MustCompile(`\x1b\[[\d;]*[mK]`)

// withoutColours drops the codes that a terminal's log, or grep, leaves in an aligned line. In CSV they may be part of a name.
func withoutColours(line string) string {
	if !strings.Contains(line, "\x1b") || strings.ContainsAny(line, delimiters) {
		return line
	}
	return colour.ReplaceAllString(line, "")
}

var (
	endsLikeARow   = regexp.MustCompile(`[,;|\t].*\d|\s\d+\s+\d+$|^\S+:\d+:$`)
	alignedFigures = regexp.MustCompile(`\S +\d+  +\d+  +\d+(\s|$)`)
)

// isTitle reports whether a line above rows with no header can safely be passed over.
func isTitle(line string) bool { return !endsLikeARow.MatchString(strings.TrimRight(line, ",;|\t\"")) }
