package web

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/offsets/reset"
)

func plain[T int | int32 | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

func signed(n int64) string {
	if n > 0 {
		return "+" + human.Number(n)
	}
	return strings.Replace(human.Number(n), "-", "−", 1)
}

func clock(ctx context.Context, t time.Time) string {
	return t.In(frameOf(ctx).Zone).Format("2006-01-02 15:04:05")
}

// shortClock leaves out today's date.
func shortClock(ctx context.Context, t time.Time) string {
	return strings.TrimPrefix(clock(ctx, t), time.Now().In(frameOf(ctx).Zone).Format("2006-01-02 "))
}

func exactClock(ctx context.Context, t time.Time) string {
	switch {
	case t.UnixMilli() < 0:
		return "no timestamp"
	case t.UTC().Year() > parse.LastYear:
		return plain(t.UnixMilli()) + " (no date)"
	}
	return t.In(frameOf(ctx).Zone).Format("2006-01-02 15:04:05.000")
}

func moment(ctx context.Context, t time.Time) string {
	return human.ZonedTime(t.In(frameOf(ctx).Zone))
}

// exampleTime shows how to type a time. It lies in the past, so that copying it skips nothing.
func exampleTime(ctx context.Context) string {
	return time.Now().Add(-time.Hour).In(frameOf(ctx).Zone).Format("2006-01-02 15:00")
}

// onCluster names the cluster, if the server has several, for the text and the buttons of a page that writes.
func onCluster(ctx context.Context) string {
	frame := frameOf(ctx)
	return pick(frame.Root != frame.Site, " on "+frame.Cluster, "")
}

func ago(t time.Time) string { return human.Duration(time.Since(t)) + " ago" }

func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// rowID ties a table row to its group, so that a tick stays with the group when a refresh reorders the rows.
func rowID(name string) string {
	sum := sha256.Sum256([]byte(name))
	return "g" + hex.EncodeToString(sum[:8])
}

// zones lists the time zones on offer, with the chosen one. A script adds the browser's own.
func zones(chosen string) []string {
	all := []string{
		"UTC", "America/Los_Angeles", "America/Denver", "America/Chicago", "America/New_York", "America/Sao_Paulo",
		"Europe/London", "Europe/Berlin", "Europe/Helsinki", "Europe/Istanbul", "Africa/Lagos", "Africa/Johannesburg",
		"Asia/Dubai", "Asia/Kolkata", "Asia/Jakarta", "Asia/Singapore", "Asia/Shanghai", "Asia/Tokyo",
		"Australia/Sydney", "Pacific/Auckland",
	}
	if !slices.Contains(all, chosen) {
		all = slices.Insert(all, 1, chosen)
	}
	return all
}

func stateTone(state reset.State) string {
	switch state {
	case reset.Applied:
		return "ok"
	case reset.Awaiting, reset.Queued, reset.Applying:
		return "move"
	case reset.Partial, reset.Unconfirmed, reset.Stale:
		return "warn"
	case reset.Failed:
		return "bad"
	default:
		return "dim"
	}
}

func resultTone(result reset.Result) string {
	switch result {
	case reset.Verified, reset.MovedOn:
		return "ok"
	case reset.Refused, reset.Overwritten:
		return "bad"
	default:
		return "warn"
	}
}
