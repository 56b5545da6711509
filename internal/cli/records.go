package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
)

// pageLimit is the most records that the server merges by time at once.
const pageLimit = 1000

type recordsCommand struct {
	Connection
	Topic     string `arg:"" optional:""`
	Partition string `group:"Range" placeholder:"N" help:"Only this partition."`
	Offset    string `group:"Range" xor:"from" placeholder:"N" help:"From this offset. With no start given, from the log start."`
	Since     string `group:"Range" xor:"from" placeholder:"TIME" help:"From this time, or a while ago like 15m. UTC unless it names a zone."`
	Last      int    `group:"Range" xor:"from" placeholder:"N" help:"The last N records."`
	Group     string `group:"Range" xor:"from" help:"From this group's commits."`
	Cursor    string `group:"Range" xor:"from" help:"From where an earlier run stopped."`
	EndOffset string `group:"Range" placeholder:"N" help:"Stop before this offset."`
	Until     string `group:"Range" placeholder:"TIME" help:"Stop at this time, or a while ago."`
	Limit     int    `group:"Range" placeholder:"N" help:"Stop after this many records."`
	Follow    bool   `group:"Range" help:"Go on with new records. With no start given, begin with the last 10."`

	Plan     int64 `group:"Of a plan" placeholder:"ID" help:"In place of a topic: the records that a plan has skipped or replayed, or would."`
	Skipped  bool  `group:"Of a plan" xor:"effect" help:"Only those that it skips."`
	Replayed bool  `group:"Of a plan" xor:"effect" help:"Only those that it replays."`

	Search     string `group:"Search" xor:"search" placeholder:"TEXT" help:"Only records that hold this text."`
	Regex      string `group:"Search" xor:"search" placeholder:"RE" help:"Only records that match this regular expression."`
	Field      string `group:"Search" xor:"search" placeholder:"PATH[=VALUE]" help:"Only JSON with this field, like customer.id=42 or 'total>=100'."`
	In         string `group:"Search" placeholder:"PART" help:"Look only in key, value or headers."`
	IgnoreCase bool   `group:"Search" help:"Match in any letter case."`
	Aborted    bool   `group:"Search" help:"Include the records of aborted transactions."`
	Raw        bool   `group:"Search" help:"Decode nothing."`
}

func (*recordsCommand) Help() string {
	return examples(
		"tidemark records orders --partition 3 --group billing --limit 20",
		"tidemark records orders --since 2h --field customer.id=42 --json > found.jsonl", "tidemark records orders --follow",
		"tidemark records --plan 12 --skipped --json > skipped.jsonl",
	)
}

func (c *recordsCommand) Run(ctx context.Context, console Console) error {
	switch {
	case c.Last < 0 || c.Limit < 0:
		return errors.New("--last and --limit cannot be negative")
	case (c.Topic == "") == (c.Plan == 0):
		return errors.New("give a topic, or --plan")
	case c.Plan != 0:
		return c.ofPlan(ctx, console)
	case c.Skipped || c.Replayed:
		return errors.New("--skipped and --replayed go with --plan")
	}
	if c.Follow && cmp.Or(c.Offset, c.Since, c.Group, c.Cursor) == "" {
		c.Last = cmp.Or(c.Last, 10)
	}
	r := &reader{session: c.open(console), out: bufio.NewWriterSize(console.Out, 64<<10), limit: c.Limit, place: query(
		"topic", c.Topic, "partition", c.Partition, "offset", c.Offset, "time", c.Since, "group", c.Group, "cursor", c.Cursor,
		"end_offset", c.EndOffset, "until", c.Until, "aborted", strconv.FormatBool(c.Aborted), "raw", strconv.FormatBool(c.Raw),
	)}
	return cmp.Or(c.read(ctx, r), r.out.Flush())
}

func (c *recordsCommand) ofPlan(ctx context.Context, console Console) error {
	place := cmp.Or(c.Partition, c.Offset, c.Since, c.Group, c.Cursor, c.EndOffset, c.Until)
	if cmp.Or(place, c.Search, c.Regex, c.Field, c.In) != "" || c.Last > 0 || c.Follow || c.IgnoreCase {
		return errors.New("--plan says which records to print, so it takes no range and no search")
	}
	q := query("aborted", strconv.FormatBool(c.Aborted), "raw", strconv.FormatBool(c.Raw))
	if c.Skipped {
		q.Set("only", string(reset.Skipped))
	} else if c.Replayed {
		q.Set("only", string(reset.Replayed))
	}
	r := &reader{session: c.open(console), out: bufio.NewWriterSize(console.Out, 64<<10), limit: c.Limit}
	return cmp.Or(r.stream(ctx, planPath(c.Plan)+"/records", q), r.out.Flush())
}

// read prints a first page in the order of time, unless it searches. The rest comes as the server finds it.
func (c *recordsCommand) read(ctx context.Context, r *reader) error {
	for left := c.Last; left > 0; {
		page, err := r.page(ctx, min(left, pageLimit), true)
		if err != nil {
			return err
		}
		r.place.Set("cursor", page.From)
		if !page.Earlier {
			break
		}
		left -= len(page.Items)
	}
	if c.Last > 0 && !c.Follow && cmp.Or(c.Search, c.Regex, c.Field) == "" {
		r.limit = min(cmp.Or(r.limit, c.Last), c.Last)
	}
	pattern := query(
		"q", cmp.Or(c.Search, c.Regex, c.Field), "in", c.In, "ignore_case",
		strconv.FormatBool(c.IgnoreCase), "follow", strconv.FormatBool(c.Follow),
	)
	switch {
	case c.Regex != "":
		pattern.Set("mode", "regex")
	case c.Field != "":
		pattern.Set("mode", "field")
	case c.Search == "":
		page, err := r.page(ctx, min(cmp.Or(r.limit, pageLimit), pageLimit), false)
		if err != nil {
			return err
		}
		for i := range page.Items {
			r.print(&page.Items[i])
		}
		r.place.Set("cursor", page.Next)
		atEnd := !page.Later && !c.Follow
		atLimit := r.limit > 0 && r.printed == r.limit
		if atEnd || atLimit {
			return nil
		}
	}
	return r.stream(ctx, "/records/search", pattern)
}

// reader prints the records from a place on.
type reader struct {
	*session
	out            *bufio.Writer
	place          url.Values
	limit, printed int
	throttled      bool // and the user has been told
}

func (r *reader) noteThrottling(throttled bool) {
	if throttled && !r.throttled {
		r.throttled = true
		r.say("%s", record.ThrottledNote)
	}
}

func (r *reader) page(ctx context.Context, limit int, backward bool) (*api.Records, error) {
	q := query("limit", decimal(limit), "backward", strconv.FormatBool(backward))
	maps.Copy(q, r.place)
	page, err := fetch[api.Records](ctx, r.session, "Reading", api.Get("/records", q))
	if err == nil && len(page.Problems) > 0 {
		return nil, fmt.Errorf("part of the topic cannot be read (%s); choose a --partition", strings.Join(page.Problems, "; "))
	}
	r.noteThrottling(err == nil && page.Throttled)
	return page, err
}

func (r *reader) print(rec *api.Record) {
	r.printed++
	if r.json {
		_ = printJSON(&session{Out: r.out}, rec) // Flush reports a failure
		return
	}
	_, _ = fmt.Fprintln(r.out, recordRow(rec))
}

func (r *reader) stream(ctx context.Context, path string, q url.Values) error {
	maps.Copy(q, r.place)
	if r.limit > 0 {
		q.Set("limit", decimal(r.limit-r.printed))
	}
	if err := r.out.Flush(); err != nil {
		return err
	}
	body, err := r.client.Open(ctx, api.Get(path, q))
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	progress, said := &api.Progress{Cursor: q.Get("cursor")}, time.Now()
	for lines := bufio.NewReaderSize(body, 64<<10); err == nil && !progress.Ended; {
		var line api.SearchLine
		line, err = r.next(lines)
		switch {
		case line.Error != nil:
			err = line.Error
		case line.Progress != nil:
			progress, err = line.Progress, r.out.Flush()
			r.noteThrottling(progress.Throttled)
			if time.Since(said) > 2*time.Second && progress.Scanned < progress.Total {
				said = time.Now()
				r.say("Searched %s of %s offsets…", human.Number(progress.Scanned), human.Number(progress.Total))
			}
		}
	}
	return r.finish(ctx, progress, err, q.Get("follow") == "true")
}

// next reads a line, and prints it if it is a record.
func (r *reader) next(lines *bufio.Reader) (line api.SearchLine, err error) {
	text, err := lines.ReadBytes('\n')
	if err != nil {
		if cutOff, ok := errors.AsType[*api.CutOffError](err); ok {
			err = cutOff.Err
		}
		return line, fmt.Errorf("the answer was cut off: %w", err)
	}
	if rec, found := bytes.CutPrefix(text, []byte(`{"record":`)); found && r.json { // as it is, which is many times faster
		_, _ = r.out.Write(rec[:len(rec)-len("}\n")])
		return line, r.out.WriteByte('\n')
	}
	err = json.Unmarshal(text, &line)
	if line.Record != nil {
		r.print(line.Record)
	}
	return line, err
}

func (r *reader) finish(ctx context.Context, progress *api.Progress, err error, following bool) error {
	if progress.Undecoded > 0 {
		r.say("%s", record.UndecodedNote(progress.Undecoded, progress.UndecodedCause))
	}
	if progress.TryField {
		r.say("Nothing matched. To compare a JSON field, give the same with --field.")
	}
	if progress.Cursor != "" && (err != nil || progress.Scanned < progress.Total) {
		r.say("To go on, start from: --cursor %s", progress.Cursor)
	}
	switch {
	case following && errors.Is(ctx.Err(), context.Canceled): // the only way to end it
		return nil
	case err == nil && progress.Deleted > 0:
		return fmt.Errorf("retention deleted %s before they were read", human.Count(progress.Deleted, "offset"))
	}
	return err
}
