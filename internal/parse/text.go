// Package parse reads numbers, times and text as people type and paste them. Its errors name the cause.
package parse

import (
	"strings"
	"unicode/utf8"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
)

// CheckText refuses text that is longer than limit characters, or that PostgreSQL cannot store.
func CheckText(what, text string, limit int) error {
	switch {
	case utf8.RuneCountInString(text) > limit:
		return usererr.Invalid.Errorf("The %s is longer than %s characters.", what, human.Number(limit))
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return usererr.Invalid.Errorf("The %s %.80q holds a NUL character or is not UTF-8.", what, text)
	}
	return nil
}
