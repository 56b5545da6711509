package kafka

import (
	"encoding/binary"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
	"tidemark/offsets/commitlog"
)

// The types of the records in __consumer_offsets, with which their keys start. The others up to the last are assignments,
// topologies, and which partitions of a share group have state. Its start offsets are in another topic.
const (
	legacyCommitType   = 0
	commitType         = 1
	generationType     = 2
	consumerEpochType  = 3
	consumerMemberType = 5
	shareMemberType    = 10
	shareEpochType     = 11
	streamsEpochType   = 17
	streamsMemberType  = 19
	lastType           = 23
)

// The newest versions of their values that Tidemark knows. Those of the other types have only version 0.
const lastCommitVersion, lastGenerationVersion = 4, 4

// decodeCoordinatorRecord fills in a record from its key and value. One that it cannot read is Unknown.
func decodeCoordinatorRecord(key, value []byte, r *commitlog.Record) {
	fields := kbin.Reader{Src: key}
	recordType := fields.Int16()
	r.Group, r.Tombstone = fields.String(), value == nil
	readable := true
	switch recordType {
	case legacyCommitType, commitType:
		r.Kind, r.Partition = commitlog.Commit, offsets.Partition{Topic: fields.String(), ID: fields.Int32()}
		readable = r.Tombstone || hasVersion(value, lastCommitVersion) && decodeCommit(value, r)
	case generationType:
		r.Kind = commitlog.Generation
		readable = r.Tombstone || hasVersion(value, lastGenerationVersion) && decodeGeneration(value, r)
	case consumerEpochType, shareEpochType, streamsEpochType:
		r.Kind = commitlog.Epoch
	case consumerMemberType, shareMemberType, streamsMemberType:
		r.Kind, r.Members = commitlog.Member, []offsets.Member{{ID: fields.String()}}
		if !r.Tombstone && hasVersion(value, 0) { // in a newer version it is a member all the same
			decodeMember(recordType, value, &r.Members[0])
		}
	default:
		r.Kind, readable = commitlog.Irrelevant, recordType > 0 && recordType <= lastType
	}
	if !readable || !fields.Ok() {
		r.Kind = commitlog.Unknown
	}
}

func hasVersion(value []byte, last uint16) bool {
	return len(value) >= 2 && binary.BigEndian.Uint16(value) <= last
}

func decodeCommit(value []byte, r *commitlog.Record) bool {
	var v kmsg.OffsetCommitValue
	if v.ReadFrom(value) != nil {
		return false
	}
	r.Commit, r.Time = offsets.Commit{Offset: v.Offset, Metadata: v.Metadata, Epoch: offsets.NoEpoch}, time.UnixMilli(v.CommitTimestamp)
	if v.Version >= 3 {
		r.Commit.Epoch = v.LeaderEpoch
	}
	if v.TopicID != [16]byte{} {
		r.TopicID = sarama.Uuid(v.TopicID).String()
	}
	return true
}

func decodeGeneration(value []byte, r *commitlog.Record) bool {
	var v kmsg.GroupMetadataValue
	if v.ReadFrom(value) != nil {
		return false
	}
	r.Protocol = v.ProtocolType
	if len(v.Members) == 0 && v.CurrentStateTimestamp > 0 { // which is what Kafka counts expiry from
		r.Time = time.UnixMilli(v.CurrentStateTimestamp)
	}
	for _, m := range v.Members {
		r.Members = append(r.Members, newMember(m.MemberID, m.ClientID, m.ClientHost, m.InstanceID))
	}
	return true
}

// decodeMember reads the fields that the members of the newer protocols start with. Kmsg has none of these records.
func decodeMember(recordType int16, value []byte, member *offsets.Member) {
	fields := kbin.Reader{Src: value[2:]}
	var instanceID *string
	if recordType != shareMemberType { // share groups have no static members
		instanceID = fields.CompactNullableString()
	}
	fields.CompactNullableString() // its rack
	clientID, host := fields.CompactString(), fields.CompactString()
	*member = newMember(member.ID, clientID, host, instanceID)
}
