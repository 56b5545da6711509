package handlers

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/records"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

// LogFilter names part of a topic.
type LogFilter struct {
	Topic     string `query:"topic" required:"true"`
	Partition string `query:"partition" doc:"All of them, if not given."`
	Cursor    string `query:"cursor" doc:"Where to start, from an earlier answer. It comes before offset, time and group."`
	Offset    string `query:"offset"`
	Time      string `query:"time" doc:"A time, or a while ago like 2h."`
	Group     string `query:"group" doc:"Start at its commits."`
	EndOffset string `query:"end_offset" doc:"The first offset that is left out."`
	Until     string `query:"until" doc:"A time, or a while ago."`
	Aborted   bool   `query:"aborted" doc:"Include the records of aborted transactions."`
	Raw       bool   `query:"raw" doc:"Decode nothing."`
}

func (f LogFilter) query(zone *time.Location) (records.Query, error) {
	q := records.Query{Topic: strings.TrimSpace(f.Topic), Group: f.Group, WithAborted: f.Aborted, Raw: f.Raw}
	var errs [6]error
	q.Partition, errs[0] = partitionField(f.Partition)
	q.Cursor, errs[1] = record.ParseCursor(f.Cursor)
	q.Offset, errs[2] = offsetIn("offset", f.Offset)
	q.EndOffset, errs[3] = offsetIn("end_offset", f.EndOffset)
	q.Time, errs[4] = timeIn(zone, "time", f.Time)
	q.Until, errs[5] = endIn(zone, "until", f.Until, q.Time)
	return q, cmp.Or(errs[:]...)
}

func (s *server) apiRecords(ctx context.Context, svc *cluster.Services, in *struct {
	LogFilter
	Backward bool `query:"backward" doc:"The page that ends at the start that is given, or else the topic's last."`
	Limit    int  `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}) (*reply[api.Records], error) {
	q, err := in.query(time.UTC)
	if err != nil {
		return nil, err
	}
	page, err := svc.Records().DownloadPage(ctx, q, in.Backward, in.Limit)
	if err != nil {
		return nil, err
	}
	return &reply[api.Records]{api.Records{
		Items: each(page.Entries, wireRecord), From: page.From.String(), Next: page.Next.String(),
		Earlier: page.Earlier, Later: page.Later, Problems: append([]string{}, page.Problems...), Throttled: page.Throttled,
	}}, nil
}

func wireRecord(e record.Entry) api.Record {
	rec := api.Record{
		Partition: e.Partition, Offset: e.Offset, Stamp: api.StampOf(e.Time), Transaction: string(e.Txn),
		KeyError: e.DecodedKey.Problem, ValueError: e.DecodedValue.Problem, Omitted: e.Omitted,
	}
	if e.Bare { // or else it would pass for a tombstone
		rec.KeyError, rec.ValueError = string(record.TooLarge), string(record.TooLarge)
	}
	rec.Key, rec.KeyFormat = wireBytes(e.DecodedKey.Or(e.Key), e.DecodedKey.Format)
	rec.Value, rec.ValueFormat = wireBytes(e.DecodedValue.Or(e.Value), e.DecodedValue.Format)
	rec.Headers = each(e.Headers, func(h record.Header) api.Header {
		value, format := wireBytes(h.Value, "")
		return api.Header{Key: string(h.Key), Value: value, Format: format}
	})
	return rec
}

func wireBytes(raw []byte, format string) (*string, string) {
	switch {
	case raw == nil:
		return nil, ""
	case utf8.Valid(raw):
		return new(string(raw)), format
	}
	return new(base64.StdEncoding.EncodeToString(raw)), strings.TrimPrefix(format+"+base64", "+")
}

func (s *server) apiSearch(ctx context.Context, svc *cluster.Services, in *struct {
	LogFilter
	Text       string `query:"q" doc:"What to look for. Without it, every record matches."`
	Mode       string `query:"mode" enum:"text,regex,field"`
	In         string `query:"in" enum:"key,value,headers"`
	IgnoreCase bool   `query:"ignore_case"`
	Limit      int    `query:"limit" minimum:"0" doc:"Of matches. All, if not given."`
	Follow     bool   `query:"follow"`
}) (*huma.StreamResponse, error) {
	q, err := in.query(time.UTC)
	if err != nil {
		return nil, err
	}
	search, err := svc.Records().Search(ctx, records.SearchQuery{
		Query: q,
		Text:  in.Text, Mode: in.Mode, In: in.In, IgnoreCase: in.IgnoreCase, Limit: in.Limit, Follow: in.Follow,
	})
	return s.lineResponse(func(ctx context.Context, out *lineStream) error {
		return search.Run(ctx, func(matches []record.Entry, p *record.Progress) error {
			for _, entry := range matches {
				out.record(new(wireRecord(entry)))
			}
			return out.progress(p)
		})
	}), err
}

func (s *server) apiBatches(ctx context.Context, svc *cluster.Services, in *struct {
	LogFilter
	Backward bool `query:"backward" doc:"The page that ends at the start that is given, or else the partition's last."`
	Limit    int  `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}) (*reply[api.Batches], error) {
	q, err := in.query(time.UTC)
	if err != nil {
		return nil, err
	}
	page, err := svc.Records().Batches(ctx, q, in.Backward, in.Limit)
	if err != nil {
		return nil, err
	}
	items := each(page.Batches, func(b record.Batch) api.Batch {
		first, newest := api.StampOf(b.FirstTime), api.StampOf(b.MaxTime)
		return api.Batch{
			First: b.First, Last: b.Last, Count: b.Count, Codec: b.Codec, LogAppendTime: b.LogAppendTime,
			FirstTime: first.Timestamp, FirstMillis: first.Millis, MaxTime: newest.Timestamp, MaxMillis: newest.Millis,
			ProducerID: b.ProducerID, ProducerEpoch: b.ProducerEpoch, FirstSequence: b.FirstSequence, LeaderEpoch: b.LeaderEpoch,
			Transactional: b.Transactional, Marker: b.Marker, Transaction: string(b.Txn),
		}
	})
	return &reply[api.Batches]{api.Batches{
		Items: items, From: page.From, Next: page.Next, LogStart: page.Log.Start, LogEnd: page.Log.End,
	}}, nil
}

func (s *server) apiProduce(ctx context.Context, svc *cluster.Services, in *struct{ Body api.NewRecord }) (*reply[api.Produced], error) {
	bytesOf := func(text *string) []byte {
		if text == nil {
			return nil
		}
		return append([]byte{}, *text...)
	}
	r := in.Body
	rec := record.Record{Key: bytesOf(r.Key), Value: bytesOf(r.Value), Headers: each(r.Headers, func(h api.NewHeader) record.Header {
		return record.Header{Key: bytesOf(&h.Key), Value: bytesOf(&h.Value)}
	})}
	offset, err := svc.Topics().Produce(ctx, offsets.Partition{Topic: r.Topic, ID: r.Partition}, rec, r.Acks)
	return &reply[api.Produced]{api.Produced{Partition: r.Partition, Offset: offset.Pointer()}}, err
}
