package logs

import (
	"context"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// ResumeAt reads the time at which a group goes on from a commit within a log, and looks at up to limit unread records
// for older ones. The time is unknown if the log has no record with a timestamp next to the commit.
func ResumeAt(ctx context.Context, client *kafka.Client, log *offsets.Log, commit int64, limit int) snapshot.Resume {
	watermarks := log.Watermarks.Value
	page, err := Read(ctx, client, Query{Partition: log.Partition, Range: offsets.Range{Start: commit, End: watermarks.End}, Limit: limit})
	by := snapshot.FirstUnread
	// A record of an open transaction may never reach a copy of the log.
	if err == nil && (len(page.Records) == 0 || page.Records[0].Offset >= page.LastStableOffset) {
		before := Query{Partition: log.Partition, Range: offsets.Range{Start: watermarks.Start, End: commit}, Limit: 1}
		page, err = ReadBack(ctx, client, before)
		by = snapshot.LastRead
	}
	if err != nil || len(page.Records) == 0 || page.Records[0].Time.UnixMilli() <= 0 {
		return snapshot.Resume{}
	}
	resume := snapshot.Resume{By: by, Timestamp: page.Records[0].Time.UnixMilli()}
	for i := range page.Records {
		resume.Disorder = max(resume.Disorder, resume.Timestamp-page.Records[i].Time.UnixMilli())
	}
	return resume
}
