package monitor

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"tidemark/offsets"
)

func TestGroupsThatCannotBeReadAreLoggedOnce(t *testing.T) {
	var logged strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	huge := offsets.Group{Err: errors.New("more than 100 MiB")}
	huge.Name = "huge"

	var l unreadLog
	for _, groups := range [][]offsets.Group{nil, {huge}, {huge}, nil, nil} {
		l.log(t.Context(), "c", &offsets.ClusterState{Groups: groups})
	}
	for _, part := range []string{"huge", "more than 100 MiB", "every group can be read again"} {
		if strings.Count(logged.String(), part) != 1 {
			t.Errorf("the log does not have %q once:\n%s", part, &logged)
		}
	}
}
