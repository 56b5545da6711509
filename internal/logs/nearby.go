package logs

import (
	"context"
	"iter"
	"sort"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/record"
	"tidemark/offsets/snapshot"
)

// nearby is how far apart offsets can lie and still be read together. The commits of many groups tend to share a batch.
const nearby = 500

// ReadEach yields, for each of some ascending offsets within a query's range, the page that starts there.
// A page that cannot be read is empty, and has the error.
func ReadEach(ctx context.Context, client *kafka.Client, q Query, starts []int64) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		var read Page
		for i, start := range starts {
			var err error
			if i == 0 || len(recordsFrom(read, start)) < q.Limit && read.Next < q.Range.End {
				furthest := starts[sort.Search(len(starts), func(j int) bool { return starts[j] > start+nearby })-1]
				wider := q
				wider.Range.Start, wider.Limit = start, q.Limit+int(furthest-start)
				if read, err = Read(ctx, client, wider); err != nil {
					read = Page{}
				}
			}
			records := recordsFrom(read, start)
			if !yield(Page{Records: records[:min(len(records), q.Limit)], LastStableOffset: read.LastStableOffset}, err) {
				return
			}
		}
	}
}

func recordsFrom(page Page, offset int64) []record.Record {
	return page.Records[sort.Search(len(page.Records), func(i int) bool { return page.Records[i].Offset >= offset }):]
}

// ResumesAt reads the times at which groups go on from some ascending commits within a log. For each, it looks at up to limit
// unread records for older ones. A time is unknown if the log has no record with a timestamp next to the commit.
func ResumesAt(ctx context.Context, client *kafka.Client, log *offsets.Log, commits []int64, limit int) (resumes []snapshot.Resume) {
	watermarks := log.Watermarks.Value
	q := Query{Partition: log.Partition, Range: watermarks, Limit: limit, RecordBytes: OnlyTimes}
	for page, err := range ReadEach(ctx, client, q, commits) {
		by := snapshot.FirstUnread
		// A record of an open transaction may never reach a copy of the log.
		if err == nil && (len(page.Records) == 0 || page.Records[0].Offset >= page.LastStableOffset) {
			before := offsets.Range{Start: watermarks.Start, End: commits[len(resumes)]}
			page, err = ReadBack(ctx, client, Query{Partition: log.Partition, Range: before, Limit: 1, RecordBytes: OnlyTimes})
			by = snapshot.LastRead
		}
		var resume snapshot.Resume
		if err == nil && len(page.Records) > 0 && page.Records[0].Time.UnixMilli() > 0 {
			resume = snapshot.Resume{By: by, Timestamp: page.Records[0].Time.UnixMilli()}
			for i := range page.Records {
				resume.Disorder = max(resume.Disorder, resume.Timestamp-page.Records[i].Time.UnixMilli())
			}
		}
		resumes = append(resumes, resume)
	}
	return resumes
}
