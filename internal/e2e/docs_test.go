package e2e

import (
	"os"
	"regexp"
	"testing"

	. "tidemark/internal/testenv"
)

const root = "../../"

// examples returns a page's blocks of code in a language.
func examples(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile(root + page)
	Check(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}
