package parse_test

import (
	"testing"
	"time"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
)

var now = time.Date(2027, 3, 28, 12, 0, 0, 0, time.UTC) // the clocks in Berlin went forward that night

func TestAWhileAgoIsATime(t *testing.T) {
	berlin, err := parse.Zone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, read := range []func(string, *time.Location, time.Time) (time.Time, error){parse.Moment, parse.Until} {
		expect(t, func(text string) (string, error) {
			parsed, err := read(text, berlin, now)
			return parsed.UTC().Format("01-02 15:04"), err
		}, map[string]string{
			"2h": "03-28 10:00", " 2h AGO ": "03-28 10:00", "15 min ago": "03-28 11:45", "PT15M": "03-28 11:45", "1d": "03-27 12:00",
			"2027-01-31 11:40": "01-31 10:40", "1801395600123": "01-31 11:40",
			"15M": "!minutes or months", "15": "!no unit", "2 ago": "!no unit", "20270131": "!no unit", "-2h": "!before or after",
			"2 months ago": "!lengths vary", "P1M": "!lengths vary", "10h30": "!not a duration", "99999d": "!100 years",
			"1801395600": "!add 000", "01/02/2027": "!January 2 or February 1", "2027-03-28 02:30": "!the clocks skip it",
			"11:40": "!nor a while ago", "yesterday": "!nor a while ago",
		})
	}
}

func FuzzParseMoment(f *testing.F) {
	for _, seed := range []string{"2h ago", "PT15M", "1.5 d", "15M", "31.01.2027", "1801395600123", "2027-01-31 9:30 PM +05:30"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parse.Moment(text, time.UTC, now)
		absolute, timeErr := parse.Time(text, time.UTC)
		ago, durationErr := parse.Duration(text)
		switch {
		case timeErr == nil && durationErr == nil:
			t.Fatalf("%q is both a time and a duration", text)
		case timeErr == nil && (err != nil || !got.Equal(absolute)):
			t.Fatalf("%q is the time %v, and gave %v, %v", text, absolute, got, err)
		case durationErr == nil && (err != nil || now.Sub(got) != ago || got.After(now)):
			t.Fatalf("%q is %v ago, and gave %v, %v", text, ago, got, err)
		case timeErr != nil && durationErr != nil && !usererr.Invalid.Is(err):
			t.Fatalf("%q is neither, and gave %v, %v", text, got, err)
		}
	})
}
