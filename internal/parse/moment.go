package parse

import (
	"regexp"
	"time"

	"tidemark/internal/usererr"
)

// These only choose the error for text that is neither a time nor a duration.
var (
	likeDate     = regexp.MustCompile(`^\d{9,}$|^\d+[-/.]\d+[-/.]\d+`)
	bareNumber   = regexp.MustCompile(`(?i)^\d+(?:[.,]\d+)?(?: ago)?$`)
	withSign     = regexp.MustCompile(`(?i)^[-+] *[\d.,]+ *[a-z]`)
	calendarUnit = regexp.MustCompile(`(?i)\d *(?:mo|mos|months?|y|yrs?|years?)\b|^P[^T]*\d[MY]`)
	likeDuration = regexp.MustCompile(`(?i)^PT?\d|^[\d.,]+ *[a-z]| ago$`)
)

// Moment reads a time as Time does, or a while before now, such as 2h, "15 min ago" or PT15M.
func Moment(text string, zone *time.Location, now time.Time) (time.Time, error) {
	t, timeErr := Time(text, zone)
	if timeErr == nil {
		return t, nil
	}
	ago, durationErr := Duration(text)
	if durationErr == nil {
		return now.Add(-ago).Truncate(time.Millisecond).In(zone), nil
	}
	switch typed := normalize(text); {
	case likeDate.MatchString(typed):
		return time.Time{}, timeErr
	case bareNumber.MatchString(typed):
		return time.Time{}, usererr.Invalid.Errorf("%.40q has no unit. Write a while ago like 15m or 2h, and a date like 2026-12-31.", text)
	case withSign.MatchString(typed):
		return time.Time{}, usererr.Invalid.Errorf("The sign in %.40q could mean before or after now. Write a while ago like 2h.", text)
	case calendarUnit.MatchString(typed):
		return time.Time{}, usererr.Invalid.Errorf("%.40q counts months or years, whose lengths vary. Write days, like 30d.", text)
	case likeDuration.MatchString(typed):
		return time.Time{}, durationErr
	}
	return time.Time{}, usererr.Invalid.Errorf(
		"%.60q is not a date and time, nor a while ago. Write it like 2026-12-31 09:30, or like 2h.", text,
	)
}

// Until reads the end of a range as Moment does. A date alone stands for the last moment of that day.
func Until(text string, zone *time.Location, now time.Time) (time.Time, error) {
	t, err := Moment(text, zone, now)
	typed, _ := putYearFirst(normalize(text))
	if parts := timePattern.FindStringSubmatch(typed); err == nil && parts != nil && parts[4] == "" {
		return t.AddDate(0, 0, 1).Add(-time.Microsecond), nil
	}
	return t, err
}
