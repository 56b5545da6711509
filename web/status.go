package web

import (
	"fmt"
	"strings"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/health"
)

func statusTone(status health.Status) string {
	switch status {
	case health.LosingData, health.Down, health.Stalled:
		return "bad"
	case health.FallingBehind, health.Unknown:
		return "warn"
	case health.CatchingUp:
		return "move"
	case health.KeepingUp, health.CaughtUp:
		return "ok"
	default:
		return "dim"
	}
}

func statusWords(status health.Status) string {
	return strings.TrimSuffix(sentence(strings.ReplaceAll(string(status), "-", " ")), ".")
}

// ageText prints a lag in time, and marks an estimate.
func ageText(age offsets.Maybe[time.Duration], estimated bool) string {
	if !age.Known {
		return "unknown"
	}
	text := human.Duration(age.Value)
	if age.Value > 0 && age.Value < 10*time.Second {
		text = fmt.Sprintf("%.1f s", age.Value.Seconds())
	}
	return pick(estimated, "≈ ", "") + text
}

const sparkWidth, sparkHeight = 120, 22

// sparkPath draws a group's lag in the last minutes, from 0 up to its peak. Lags of a few offsets stay low.
func sparkPath(lags []offsets.Maybe[int64]) string {
	top := int64(50)
	for _, lag := range lags {
		top = max(top, lag.Value)
	}
	var path strings.Builder
	step := sparkWidth / int(health.SparkSpan/time.Minute)
	for i, lag := range lags {
		if !lag.Known {
			continue
		}
		x, y := sparkWidth-2-(len(lags)-1-i)*step, sparkHeight-2-int(float64(lag.Value)/float64(top)*(sparkHeight-4))
		if i == 0 || !lags[i-1].Known {
			fmt.Fprintf(&path, "M%d %d", x-1, y)
		}
		fmt.Fprintf(&path, "L%d %d", x, y)
	}
	return path.String()
}
