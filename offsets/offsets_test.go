package offsets_test

import (
	"testing"

	. "tidemark/offsets"
)

func FuzzGroupID(f *testing.F) {
	f.Add("billing")
	f.Add("billing@source:app")
	f.Add("a@source:b@source:")
	f.Fuzz(func(t *testing.T, spelled string) {
		if id := ParseGroupID(spelled); id.String() != spelled || NewGroup(spelled, "").Source != id.Source {
			t.Fatalf("%q was read as %#v", spelled, id)
		}
	})
}
