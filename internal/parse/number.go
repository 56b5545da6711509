package parse

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
)

var (
	plainNumber = regexp.MustCompile(`^[+-]?\d+$`)
	// A single dot is left out: 1.234 may be a decimal.
	groupedNumber = regexp.MustCompile(`^[+-]?\d{1,3}((,\d{3})+|( \d{3})+|(_\d{3})+|('\d{3})+|(\.\d{3}){2,})$`)
	roundedNumber = regexp.MustCompile(`^\d+([.,]\d+)?[eE][+-]?\d+$`)
)

// normalize replaces the typographic spaces, minus and apostrophe that come along with pasted text.
func normalize(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case r == '−' || r == '–':
			return '-'
		case r == '’':
			return '\''
		}
		return r
	}, text))
}

// Shift reads a whole number, with or without a sign and thousands separators.
func Shift(text string) (int64, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	number := normalize(text)
	switch {
	case number == "":
		return 0, usererr.Invalid.Errorf("A number is missing.")
	case roundedNumber.MatchString(number):
		return 0, usererr.Invalid.Errorf(
			"%.40q was rounded, probably by a spreadsheet, and its last digits are lost. Give the whole number.", text,
		)
	case !plainNumber.MatchString(number) && !groupedNumber.MatchString(number):
		return 0, usererr.Invalid.Errorf("%.40q is not a whole number. Write it like 1204311 or 1,204,311.", text)
	}
	n, err := strconv.ParseInt(strings.NewReplacer(",", "", " ", "", "_", "", "'", "", ".", "").Replace(number), 10, 64)
	if err != nil {
		return 0, usererr.Invalid.Errorf("%.40q is too large.", text)
	}
	return n, nil
}

// Offset reads an offset, with or without thousands separators.
func Offset(text string) (int64, error) {
	n, err := Shift(text)
	if err == nil && n < 0 {
		return 0, usererr.Invalid.Errorf("%.40q is negative, and an offset cannot be.", text)
	}
	return n, err
}

// MaxPartitions is the most partitions that one list may name.
const MaxPartitions = 100_000

var spacedDash = regexp.MustCompile(` *- *`)

// Partitions reads a list such as "0, 1, 4-7" into distinct, ordered numbers. Blank text gives none.
func Partitions(text string) ([]int32, error) {
	list := spacedDash.ReplaceAllString(normalize(text), "-")
	var ids []int32
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ';' || r == ' ' }) {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseInt(from, 10, 32)
		last, lastErr := strconv.ParseInt(to, 10, 32)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, usererr.Invalid.Errorf("%.40q is not a partition or a range. Write a list like 0,1,4-7.", item)
		}
		if int64(len(ids))+last-first >= MaxPartitions {
			return nil, usererr.Invalid.Errorf("A list may name at most %s partitions.", human.Number(MaxPartitions))
		}
		for id := first; id <= last; id++ {
			ids = append(ids, int32(id))
		}
	}
	if len(ids) == 0 && list != "" {
		return nil, usererr.Invalid.Errorf("%.40q names no partition. Write a list like 0,1,4-7.", text)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
