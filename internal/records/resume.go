package records

import (
	"context"

	"tidemark/kafka"
	"tidemark/offsets"
)

// ResumeAt reads the time at which a group goes on from a commit within a log, and looks at up to limit unread records
// for older ones. The time is unknown if the log has no record with a timestamp next to the commit.
func ResumeAt(ctx context.Context, client *kafka.Client, log *offsets.Log, commit int64, limit int) offsets.Resume {
	span := log.Span.Value
	page, err := Read(ctx, client, Query{Partition: log.Partition, Range: offsets.Span{Start: commit, End: span.End}, Limit: limit})
	by := offsets.FirstUnread
	// A record of an open transaction may never reach a copy of the log.
	if err == nil && (len(page.Records) == 0 || page.Records[0].Offset >= page.Stable) {
		before := Query{Partition: log.Partition, Range: offsets.Span{Start: span.Start, End: commit}, Limit: 1}
		page, err = ReadBack(ctx, client, before)
		by = offsets.LastRead
	}
	if err != nil || len(page.Records) == 0 || page.Records[0].Time.UnixMilli() <= 0 {
		return offsets.Resume{}
	}
	resume := offsets.Resume{By: by, Timestamp: page.Records[0].Time.UnixMilli()}
	for i := range page.Records {
		resume.Disorder = max(resume.Disorder, resume.Timestamp-page.Records[i].Time.UnixMilli())
	}
	return resume
}
