package mirror

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"tidemark/offsets"
	"tidemark/offsets/record"
)

// Checkpoint is MirrorMaker's translation of one commit. A group that starts at Downstream misses no record from Upstream on.
type Checkpoint struct {
	offsets.GroupPartition       // with the topic's name on the mirror
	Upstream               int64 // the commit on the source
	Downstream             int64
	Time                   time.Time // when it was written
}

var errNotCheckpoint = errors.New("a record is not a checkpoint")

// DecodeCheckpoint reads a record of a checkpoints topic.
func DecodeCheckpoint(r *record.Record) (Checkpoint, error) {
	key, value := kbin.Reader{Src: r.Key}, kbin.Reader{Src: r.Value}
	c := Checkpoint{Time: r.Time}
	c.Group, c.Topic, c.ID = key.String(), key.String(), key.Int32()
	if !key.Ok() || len(key.Src) > 0 || c.ID < 0 {
		return Checkpoint{}, errNotCheckpoint
	}
	if version := value.Int16(); version != 0 {
		return Checkpoint{}, fmt.Errorf("a checkpoint has the unknown version %d", version)
	}
	c.Upstream, c.Downstream = value.Int64(), value.Int64()
	_ = value.String() // the commit's metadata, which belongs to the upstream offset
	if !value.Ok() || len(value.Src) > 0 || c.Upstream < 0 || c.Downstream < 0 {
		return Checkpoint{}, errNotCheckpoint
	}
	return c, nil
}
