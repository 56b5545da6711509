package human

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:@,-]+$`)

// ShellWord quotes text, if it has to, so that a POSIX shell takes it for one word.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
