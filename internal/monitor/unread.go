package monitor

import (
	"context"
	"log/slog"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
)

// unreadLogPause keeps a cause that comes and goes from filling the log.
const unreadLogPause = time.Minute

// unreadLog logs that the timed read lacks some groups, when that begins or changes, and when it ends.
type unreadLog struct {
	logged   string
	loggedAt time.Time
}

func (l *unreadLog) log(ctx context.Context, cluster string, state *offsets.ClusterState) {
	unread := state.UnreadGroups()
	causes := human.List(unread, len(unread))
	switch {
	case causes == l.logged:
		return
	case len(unread) == 0:
		slog.InfoContext(ctx, "every group can be read again", "cluster", cluster)
	case time.Since(l.loggedAt) < unreadLogPause:
		return
	default:
		slog.WarnContext(ctx, "some groups cannot be read", "cluster", cluster, "error", causes)
		l.loggedAt = time.Now()
	}
	l.logged = causes
}
