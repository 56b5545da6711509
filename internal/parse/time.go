package parse

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/usererr"
)

var (
	epochPattern = regexp.MustCompile(`^\d{9,}$`)
	yearLast     = regexp.MustCompile(`^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})(.*)$`)
	timePattern  = regexp.MustCompile(`(?i)^(\d{4})[-/.](\d\d?)[-/.](\d\d?)` +
		`(?:(?:T|_|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? *([AP]M\b)?)? *(.*)$`)
	zonePattern = regexp.MustCompile(`(?i)^(?:Z|UTC|GMT|(?:UTC|GMT)? ?([+-])(\d\d?)(?::?([0-5]\d))?(?: [A-Z]{3,5}|\[.*\])?)$`)
)

// Time reads a date and time as people type them, or milliseconds since 1970.
// A time that names no zone is taken to be in the given one.
func Time(text string, zone *time.Location) (time.Time, error) {
	typed := normalize(text)
	if epochPattern.MatchString(typed) {
		return parseEpoch(typed, zone)
	}
	typed, err := putYearFirst(typed)
	if err != nil {
		return time.Time{}, err
	}
	parts := timePattern.FindStringSubmatch(typed)
	if parts == nil || parts[4] == "" && strings.HasPrefix(parts[9], "-") { // -11 after a date is no zone
		return time.Time{}, usererr.Invalid.Errorf(
			"%.60q is not a date and time. Write it like 2026-12-31 09:30, with seconds and a zone if you need them.", text,
		)
	}
	if parts[9] != "" {
		if zone, err = Zone(parts[9]); err != nil {
			return time.Time{}, err
		}
	}
	year, month, day := digits(parts[1]), time.Month(digits(parts[2])), digits(parts[3])
	hour, minute, second := digits(parts[4]), digits(parts[5]), digits(parts[6])
	if half := strings.ToUpper(parts[8]); half == "PM" && hour < 12 {
		hour += 12
	} else if half == "AM" && hour == 12 {
		hour = 0
	}
	wall := time.Date(year, month, day, hour, minute, second, digits((parts[7] + "000000000")[:9]), time.UTC)
	if wall.Month() != month || wall.Day() != day || wall.Hour() != hour || wall.Minute() != minute || wall.Second() != second {
		return time.Time{}, usererr.Invalid.Errorf("%.60q is not on the calendar or the clock.", text)
	}
	t, err := inZone(wall, zone)
	if err == nil && t.UTC().Year() > LastYear {
		return time.Time{}, usererr.Invalid.Errorf("%.60q is after the year %d.", text, LastYear)
	}
	return t, err
}

// LastYear is the last that RFC 3339, and so JSON, can state.
const LastYear = 9999

// FormatTime writes a time as Time reads it in the time's own zone. It adds the offset only where the clocks show that time twice.
func FormatTime(t time.Time) string {
	text := t.Format("2006-01-02 15:04:05.999")
	if _, err := Time(text, t.Location()); err != nil {
		return text + t.Format(" -07:00")
	}
	return text
}

// digits reads a short run of digits that a pattern has matched. An empty one is 0.
func digits(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func parseEpoch(typed string, zone *time.Location) (time.Time, error) {
	if len(typed) != 13 {
		return time.Time{}, usererr.Invalid.Errorf(
			"%.40s is not a time in milliseconds since 1970, which has 13 digits. If it counts seconds, add 000.", typed,
		)
	}
	millis, err := strconv.ParseInt(typed, 10, 64)
	return time.UnixMilli(millis).In(zone), err
}

// putYearFirst rewrites 31/01/2027 and 01/31/2027, and refuses 01/02/2027.
func putYearFirst(typed string) (string, error) {
	parts := yearLast.FindStringSubmatch(typed)
	if parts == nil {
		return typed, nil
	}
	a, b := digits(parts[1]), digits(parts[2])
	if a != b && a <= 12 && b <= 12 {
		return "", usererr.Invalid.Errorf("%.60q could be %s %d or %s %d. Write the year first, like %s-%02d-%02d.",
			typed, time.Month(a), b, time.Month(b), a, parts[3], a, b)
	}
	return fmt.Sprintf("%s-%d-%d%s", parts[3], min(a, b), max(a, b), parts[4]), nil
}

// Zone reads UTC, an offset such as +05:30, or a name such as Europe/Paris.
func Zone(text string) (*time.Location, error) {
	parts := zonePattern.FindStringSubmatch(text)
	switch {
	case parts != nil && parts[1] == "":
		return time.UTC, nil
	case parts != nil && digits(parts[2]) <= 18:
		hours, minutes := digits(parts[2]), digits(parts[3])
		name := fmt.Sprintf("%s%02d:%02d", parts[1], hours, minutes)
		return time.FixedZone(name, digits(parts[1]+"1")*(hours*3600+minutes*60)), nil
	case strings.Contains(text, "/"): // abbreviations such as IST or CST stand for several zones
		if zone, err := time.LoadLocation(text); err == nil {
			return zone, nil
		}
	}
	return nil, usererr.Invalid.Errorf(
		"%.60q is not a time zone that can be read without guessing. Use UTC, an offset like +05:30, or a name like Europe/Paris.", text,
	)
}

// inZone finds the one moment at which the zone's clocks show the wall time.
func inZone(wall time.Time, zone *time.Location) (time.Time, error) {
	var found []time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := t.Zone(); actual == offset && (len(found) == 0 || !found[0].Equal(t)) {
			found = append(found, t)
		}
	}
	switch shown := wall.Format("2006-01-02 15:04"); len(found) {
	case 0:
		return time.Time{}, usererr.Invalid.Errorf("%s does not exist in %s: the clocks skip it.", shown, zone)
	case 2:
		return time.Time{}, usererr.Invalid.Errorf("%s happens twice in %s, because the clocks go back. "+
			"Add %s for the first or %s for the second.",
			shown, zone, found[0].Format("-07:00"), found[1].Format("-07:00"))
	}
	return found[0], nil
}

var (
	isoDuration  = regexp.MustCompile(`^p([\d.,]+d)?(?:t((?:[\d.,]+[hms])+))?$`)
	durationTerm = regexp.MustCompile(`^(\d+(?:\.\d+|,\d\d?)?) *([a-z]+)[ ,]*`)
	// Grafana and others write months as M. After hours or before seconds, as in 1H30M, it can only be minutes.
	capitalM  = regexp.MustCompile(`\d *M(?:[^A-Za-z]|$)`)
	clockUnit = regexp.MustCompile(`(?i)^P|\d *[hs]`)
)

func durationUnit(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}

// Duration reads a length of time such as 15m, 2d, "1 h 30 min" or PT15M. A day is 24 hours.
func Duration(text string) (time.Duration, error) {
	const longest = 100 * 365 * 24 * time.Hour
	if typed := normalize(text); capitalM.MatchString(typed) && !clockUnit.MatchString(typed) {
		return 0, usererr.Invalid.Errorf("In %.40q, M could mean minutes or months. Write minutes like 15m, and a month like 30d.", text)
	}
	rest := strings.TrimSuffix(strings.ToLower(normalize(text)), " ago")
	if iso := isoDuration.FindStringSubmatch(rest); iso != nil {
		rest = iso[1] + iso[2]
	}
	var total float64
	for first := true; first || rest != ""; first = false {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil || durationUnit(term[2]) == 0 {
			return 0, usererr.Invalid.Errorf("%.40q is not a duration. Write it like 15m, 2h30m, 2d or PT15M.", text)
		}
		n, err := strconv.ParseFloat(strings.Replace(term[1], ",", ".", 1), 64)
		total += n * float64(durationUnit(term[2]))
		if err != nil || total > float64(longest) {
			return 0, usererr.Invalid.Errorf("%.40q is longer than 100 years.", text)
		}
		rest = rest[len(term[0]):]
	}
	return time.Duration(total).Round(time.Millisecond), nil
}
