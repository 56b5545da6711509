package parse_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/internal/usererr"
)

// TestMain seeds the property tests. Pass -rapid.seed=0 for a random seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// expect checks a parser against a table. A wanted value that starts with "!" is part of an error.
func expect[T any](t *testing.T, read func(string) (T, error), cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		got, err := read(text)
		if message, refused := strings.CutPrefix(want, "!"); refused && (!usererr.Invalid.Is(err) ||
			!strings.Contains(err.Error(), message)) ||
			!refused && (err != nil || fmt.Sprint(got) != want) {
			t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestTimesAsPeopleTypeThem(t *testing.T) {
	berlin, err := parse.Zone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	expect(t, func(text string) (string, error) {
		parsed, err := parse.Time(text, berlin)
		return parsed.UTC().Format("2006-01-02 15:04:05.999999999"), err
	}, map[string]string{
		"2027-01-31 11:40":                            "2027-01-31 10:40:00",
		" 2027-01-31T11:40:05 ":                       "2027-01-31 10:40:05",
		"2027-01-31t11:40:05.5z":                      "2027-01-31 11:40:05.5",
		"2027-01-31 11:40:05,123 UTC":                 "2027-01-31 11:40:05.123",
		"2027/1/31 9:40+05":                           "2027-01-31 04:40:00",
		"2027-01-31T11:40:00.000+0530":                "2027-01-31 06:10:00",
		"2027-01-31 11:40 −03:30":                     "2027-01-31 15:10:00",
		"2027-01-31 11:40 GMT+9":                      "2027-01-31 02:40:00",
		"2027-01-31 11:40:00 +0900 JST":               "2027-01-31 02:40:00",
		"2027-01-31T11:40+09:00[Asia/Tokyo]":          "2027-01-31 02:40:00",
		"2027-01-31 11:40 America/Argentina/San_Juan": "2027-01-31 14:40:00",
		"2027-07-01":                                  "2027-06-30 22:00:00",
		"31.01.2027 11:40":                            "2027-01-31 10:40:00",
		"1/31/2027, 12:40\u202fAM":                    "2027-01-30 23:40:00",
		"1/31/2027 1:40 pm":                           "2027-01-31 12:40:00",
		"1801395600123":                               "2027-01-31 11:40:00.123",
		"2027-10-31 02:30+01:00":                      "2027-10-31 01:30:00",
		"1801395600":                                  "!add 000",
		"202701311140":                                "!13 digits",
		"01/02/2027 10:00":                            "!January 2 or February 1",
		"2027-03-28 02:30":                            "!the clocks skip it",
		"2027-10-31 02:30":                            "!+02:00 for the first",
		"2027-02-29 10:00":                            "!not on the calendar",
		"2027-01-31 24:00":                            "!not on the calendar",
		"2027-01-31 11:40 IST":                        "!without guessing",
		"2027-01-31-11":                               "!not a date",
		"11:40":                                       "!not a date",
		"":                                            "!not a date",
	})
}

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	expect(t, parse.Duration, map[string]string{
		"15m": "15m0s", "PT15M": "15m0s", "2d": "48h0m0s", "P1DT2H0.5S": "26h0m0.5s", "1 h 30 min": "1h30m0s", "1,5h": "1h30m0s",
		"2 hours ago": "2h0m0s", "1w": "168h0m0s", "250ms": "250ms",
		"15": "!not a duration", "-5m": "!not a duration", "P1M": "!not a duration", "P": "!not a duration", "": "!not a duration",
		"1,000s": "!not a duration", "99999d": "!100 years",
	})
}

func TestNumbersAsPeoplePasteThem(t *testing.T) {
	expect(t, parse.Shift, map[string]string{
		"1204311": "1204311", " 1,204,311\n": "1204311", "1 204\u00a0311": "1204311", "1.204.311": "1204311", "1’204": "1204",
		"−160,000": "-160000", "+1": "1",
		"1.234": "!not a whole number", "1,23": "!not a whole number", "12 34": "!not a whole number", "": "!missing",
		"1.2E+11": "!rounded", "9223372036854775808": "!too large",
	})
	expect(t, parse.Offset, map[string]string{"-1": "!negative", "0": "0"})
	expect(t, parse.Partitions, map[string]string{
		"": "[]", "3, 1;1 0": "[0 1 3]", "4 - 6,0": "[0 4 5 6]", "-1": "!not a partition",
		"6-4": "!not a partition", ",": "!names no", "0-2000000000": "!at most",
	})
}

func TestWhatWePrintIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64().Draw(t, "n")
		if got, err := parse.Shift(human.Number(n)); got != n {
			t.Fatalf("%d came back as %d, %v", n, got, err)
		}
		zone := time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "zone"))
		at := time.UnixMilli(rapid.Int64Range(0, 4e12).Draw(t, "time")).In(zone)
		for _, layout := range []string{time.RFC3339Nano, "2006-01-02 15:04:05.000", "2006-01-02 3:04:05.999 PM -0700"} {
			if got, err := parse.Time(at.Format(layout), zone); !got.Equal(at) {
				t.Fatalf("%s came back as %v, %v", at.Format(layout), got, err)
			}
		}
	})
}

func FuzzParseTime(f *testing.F) {
	f.Add("2027-01-31T11:40:05.5+05:30")
	f.Add("31/01/2027 1:40 PM")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parse.Time(text, time.UTC)
		if err != nil || parsed.Year() < 1970 || parsed.Year() > 9999 {
			return
		}
		if again, err := parse.Time(parsed.UTC().Format(time.RFC3339Nano), time.UTC); parsed.UTC().Year() < 9999 && !again.Equal(parsed) {
			t.Fatalf("%q gave %v, and that gave %v, %v", text, parsed, again, err)
		}
	})
}

func FuzzParseNumbers(f *testing.F) {
	for _, seed := range []string{"1,204,311", "0,1,4-7", "P1DT2H", "1 h 30 min"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := parse.Offset(text); err == nil && n < 0 {
			t.Fatalf("offset %d", n)
		}
		if d, err := parse.Duration(text); err == nil && d < 0 {
			t.Fatalf("duration %v", d)
		}
		if ids, err := parse.Partitions(text); err == nil && len(ids) > 0 && (ids[0] < 0 || !slices.IsSorted(ids) ||
			len(ids) > parse.MaxPartitions) {
			t.Fatalf("partitions %v", ids)
		}
	})
}

func TestWaysOfTypingThatCouldMislead(t *testing.T) {
	for text, want := range map[string]string{
		"1M": "refused", "3 M": "refused", "1d 1M": "refused", "1m": "1m0s", "1H30M": "1h30m0s", "PT1M": "1m0s", "5 MIN": "5m0s",
	} {
		got := "refused"
		if length, err := parse.Duration(text); err == nil {
			got = length.String()
		}
		same(t, text, got, want)
	}
	for text, want := range map[string]string{
		"2026-12-31": "2026-12-31 23:59:59.999", "31/12/2026": "2026-12-31 23:59:59.999", "2026-12-31 00:00": "2026-12-31 00:00:00",
	} {
		until, err := parse.Until(text, time.UTC, now)
		same(t, fmt.Sprint("until ", text, err), parse.FormatTime(until), want)
	}
	paris, _ := parse.Zone("Europe/Paris")
	same(t, "an hour that comes twice", parse.FormatTime(
		time.Date(2026, 10, 25, 0, 30, 0, 0, time.UTC).In(paris),
	), "2026-10-25 02:30:00 +02:00")
}

func same(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}
