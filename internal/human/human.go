// Package human prints numbers, lists and times for people.
package human

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Number prints n with thousands separators. parse.Offset reads it back.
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

// Duration prints a duration in at most two units.
func Duration(d time.Duration) string {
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

// Rate prints a rate of offsets.
func Rate(rate float64) string {
	if rate >= 10 {
		return Number(int64(math.Round(rate))) + "/s"
	}
	return humanize.FtoaWithDigits(rate+0.005, 2) + "/s" // which cuts, and does not round
}

// Time prints a time in UTC, for text that is stored.
func Time(t time.Time) string { return ZonedTime(t.UTC()) }

// ZonedTime prints a time in its own zone, and names the zone.
func ZonedTime(t time.Time) string { return t.Format("2006-01-02 15:04:05 MST") }

// ID prints the number of a plan or a snapshot.
func ID(id int64) string { return strconv.FormatInt(id, 10) }

// Error prints an error, or nothing for nil.
func Error(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// Errors prints each of some errors. The result is never nil.
func Errors(errs []error) []string {
	texts := make([]string, len(errs))
	for i, err := range errs {
		texts[i] = err.Error()
	}
	return texts
}
