package config

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

const jaasQuoted = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`

var (
	jaasComment = regexp.MustCompile(`(?s)(` + jaasQuoted + `)|/\*.*?\*/|//[^\n]*`) // quotes are matched so that what is in them stays
	jaasModule  = regexp.MustCompile(`^\s*([\w.$]+)\s+(?i:required|requisite|sufficient|optional)\b`)
	jaasOption  = regexp.MustCompile(`(?s)^\s*([\w.-]+)\s*=\s*(` + jaasQuoted + `|[^\s;"']+)`)
	jaasEscape  = regexp.MustCompile(`(?s)\\([0-3][0-7]{2}|[0-7]{1,2}|.)`)
)

// parseJAAS reads the entry of one login module. Its errors quote nothing, since any part may be a secret.
func parseJAAS(text string) (module string, options map[string]string, err error) {
	text = jaasComment.ReplaceAllString(text, " $1")
	head := jaasModule.FindStringSubmatch(text)
	if head == nil {
		return "", nil, errors.New(`it is not like: LoginModule required username="…" password="…";`)
	}
	options, rest := map[string]string{}, text[len(head[0]):]
	for option := jaasOption.FindStringSubmatch(rest); option != nil; option = jaasOption.FindStringSubmatch(rest) {
		options[option[1]], rest = jaasUnquote(option[2]), rest[len(option[0]):]
	}
	switch rest = strings.TrimSpace(rest); {
	case rest == "": // Java refuses this too, and options may have been lost
		return "", nil, errors.New(`it does not end in a semicolon; a line may lack its \, or a // comment may hide the lines after it`)
	case rest[0] != ';':
		return "", nil, errors.New(`an option is not like name="value"`)
	case strings.Trim(rest, "; \t\n") != "":
		return "", nil, errors.New("something follows its semicolon; give one login module")
	}
	return head[1], options, nil
}

// jaasUnquote reads escapes as Java's StreamTokenizer does.
func jaasUnquote(value string) string {
	if value[0] != '"' && value[0] != '\'' {
		return value
	}
	return jaasEscape.ReplaceAllStringFunc(value[1:len(value)-1], func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		}
		if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
			return "\a\b\f\n\r\t\v"[i : i+1]
		}
		return escape[1:]
	})
}
