package store

import (
	"maps"
	"testing"
	"time"

	"tidemark/offsets/history"
)

func TestOnlyAGroupWhoseSeriesAllEndYoungIsShortLived(t *testing.T) {
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	w := &HistoryWriter{live: map[history.Series]liveSeries{}}
	var ending []*history.Packed
	for _, s := range []struct {
		group, topic string
		age          time.Duration
		ends         bool
	}{
		{"job", "a", time.Hour, true}, {"job", "b", time.Hour, true},
		{"service", "old", 2 * youngSeries, false}, {"service", "tried", time.Hour, true},
		{"deleted", "old", 2 * youngSeries, true}, {"deleted", "new", time.Hour, true},
	} {
		series := history.Series{Kind: history.Commits, Group: s.group, Topic: s.topic}
		w.live[series] = liveSeries{began: now.Add(-s.age).Unix()}
		if s.ends {
			ending = append(ending, &history.Packed{Series: series})
		}
	}
	if got := w.endSeries(ending, now); !maps.Equal(got, map[string]bool{"job": true}) {
		t.Errorf("the short-lived groups are %v", got)
	}
}
