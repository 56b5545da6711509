package record

import (
	"maps"
	"testing"
)

func FuzzCursor(f *testing.F) {
	f.Add("1a.2b.7_0.zz")
	f.Fuzz(func(t *testing.T, text string) {
		cursor, err := ParseCursor(text)
		if again, againErr := ParseCursor(cursor.String()); err == nil && (againErr != nil || !maps.Equal(cursor, again)) {
			t.Fatalf("%v came back as %v (%v)", cursor, again, againErr)
		}
	})
}
