package serde

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets/record"
)

// decodeCoordinatorRecord reads a record of __consumer_offsets. Its key starts with its type. A null value deletes.
func decodeCoordinatorRecord(rawKey, rawValue []byte) (key, value record.Decoded) {
	if len(rawKey) < 2 {
		return record.Decoded{Problem: "it is too short for a group coordinator's record"}, value
	}
	switch kind := binary.BigEndian.Uint16(rawKey); kind {
	case 0, 1:
		key, value = asJSON(rawKey, commitKey), asJSON(rawValue, commitValue)
	case 2:
		key, value = asJSON(rawKey, groupKey), asJSON(rawValue, groupValue)
	default:
		key.Problem = fmt.Sprintf("it is a group coordinator's record of type %d, which is no commit", kind)
	}
	return key, value
}

func asJSON[M any, P interface {
	*M
	ReadFrom([]byte) error
}, J any](raw []byte, convert func(*M) J) record.Decoded {
	if raw == nil {
		return record.Decoded{}
	}
	var message M
	if err := P(&message).ReadFrom(raw); err != nil {
		return record.Decoded{Problem: "it is cut short, or in a newer format"}
	}
	encoded, err := marshal(convert(&message))
	if err != nil {
		return record.Decoded{Problem: err.Error()}
	}
	return record.Decoded{Format: "consumer-offsets", JSON: encoded}
}

type coordinatorKey struct {
	Group     string `json:"group"`
	Topic     string `json:"topic,omitempty"`
	Partition *int32 `json:"partition,omitempty"`
}

func commitKey(k *kmsg.OffsetCommitKey) coordinatorKey {
	return coordinatorKey{k.Group, k.Topic, &k.Partition}
}
func groupKey(k *kmsg.GroupMetadataKey) coordinatorKey { return coordinatorKey{Group: k.Group} }

type committed struct {
	Offset      int64     `json:"offset"`
	LeaderEpoch *int32    `json:"leader_epoch,omitempty"`
	Metadata    string    `json:"metadata"`
	CommittedAt time.Time `json:"committed_at"`
}

func commitValue(v *kmsg.OffsetCommitValue) committed {
	c := committed{Offset: v.Offset, Metadata: v.Metadata, CommittedAt: time.UnixMilli(v.CommitTimestamp).UTC()}
	if v.Version >= 3 && v.LeaderEpoch >= 0 {
		c.LeaderEpoch = &v.LeaderEpoch
	}
	return c
}

type generation struct {
	Protocol   string   `json:"protocol_type"`
	Generation int32    `json:"generation"`
	Members    []string `json:"members"`
}

func groupValue(v *kmsg.GroupMetadataValue) generation {
	g := generation{Protocol: v.ProtocolType, Generation: v.Generation, Members: []string{}}
	for _, m := range v.Members {
		g.Members = append(g.Members, m.MemberID+" on "+m.ClientHost)
	}
	return g
}
