package reset_test

import (
	"errors"
	"slices"
	"testing"

	"tidemark/offsets"
	"tidemark/offsets/reset"
)

func TestRangesOfPartitionsStayWithinTheRowsOfAPlan(t *testing.T) {
	if _, err := reset.ParseTopicChoices(slices.Repeat([]string{"orders:0-99999"}, 21)); !errors.Is(err, offsets.ErrTooManyRows) {
		t.Fatalf("got %v", err)
	}
}
