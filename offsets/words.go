package offsets

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// Number prints n with thousands separators. ParseOffset reads it back.
func Number[T int | int64](n T) string { return humanize.Comma(int64(n)) }

// Count prints a number with its noun: "1 member", "3 members".
func Count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// List prints the first few of total names, and counts the rest.
func List(names []string, total int) string {
	const shown = 3
	names = names[:min(shown, len(names))]
	if rest := total - len(names); rest > 0 {
		return strings.Join(names, ", ") + " and " + Number(rest) + " more"
	}
	return strings.Join(names, ", ")
}

// Roughly prints a duration in at most two units.
func Roughly(d time.Duration) string {
	const day = 24 * time.Hour
	pair := func(large time.Duration, largeUnit string, small time.Duration, smallUnit string) string {
		if small == 0 {
			return fmt.Sprintf("%d %s", large, largeUnit)
		}
		return fmt.Sprintf("%d %s %d %s", large, largeUnit, small, smallUnit)
	}
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", max(d, 0)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < day:
		return pair(d/time.Hour, "h", d%time.Hour/time.Minute, "min")
	default:
		return pair(d/day, "d", d%day/time.Hour, "h")
	}
}

// PerSecond prints a rate of offsets.
func PerSecond(rate float64) string {
	if rate >= 10 {
		return Number(int64(math.Round(rate))) + "/s"
	}
	return humanize.FtoaWithDigits(rate+0.005, 2) + "/s" // which cuts, and does not round
}

// Stamp prints a time in UTC, for text that is stored.
func Stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }

// CheckText refuses text that is longer than limit characters, or that PostgreSQL cannot store.
func CheckText(what, text string, limit int) error {
	switch {
	case utf8.RuneCountInString(text) > limit:
		return Invalid.Errorf("The %s is longer than %s characters.", what, Number(limit))
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return Invalid.Errorf("The %s %.80q holds a NUL character or is not UTF-8.", what, text)
	}
	return nil
}

// CheckGroupName refuses a name that Tidemark cannot keep in a plan or a snapshot.
func CheckGroupName(name string) error { return CheckText("group name", name, 512) }

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

// CheckTopicName refuses a name that Kafka does not allow for a topic.
func CheckTopicName(name string) error {
	if len(name) > 249 || !topicName.MatchString(name) {
		return Invalid.Errorf("%.260q is not a topic name: those have 1 to 249 letters, digits, dots, dashes and underscores.", name)
	}
	return nil
}

// ID prints the number of a plan or a snapshot.
func ID(id int64) string { return strconv.FormatInt(id, 10) }
