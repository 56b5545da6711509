package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	. "tidemark/internal/testenv"
	"tidemark/offsets/commitlog"
)

// followsLog waits until Tidemark has read all that __consumer_offsets holds now.
func (w *world) followsLog() {
	w.t.Helper()
	now := time.Now()
	Eventually(w.t, "the log to be read", func() bool {
		progress, err := w.store.CommitLogProgress(w.t.Context(), w.config.Name)
		Check(w.t, err)
		return progress.Followed() && progress.ReadAt().After(now)
	})
}

// denyLog takes the permission to read __consumer_offsets away, until the function that it returns is called.
func (w *world) denyLog() (allow func()) {
	w.t.Helper()
	acl := kadm.NewACLs().Allow("User:ANONYMOUS").AllowHosts("*").Topics(commitlog.Topic).
		ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe, kadm.OpDescribeConfigs)
	_, err := w.Admin.CreateACLs(w.t.Context(), acl)
	Check(w.t, err)
	allow = func() {
		_, err := w.Admin.DeleteACLs(context.Background(), acl)
		Check(w.t, err)
	}
	w.t.Cleanup(allow)
	return allow
}

func (w *world) awaitDenial() {
	w.t.Helper()
	Eventually(w.t, "the denial", func() bool { return strings.Contains(w.svc.Groups().View().CommitLog.Problem, "no permission") })
}

// moveCoordinators has another broker lead each partition of __consumer_offsets.
func (w *world) moveCoordinators() {
	w.t.Helper()
	topics, err := w.Admin.ListTopicsWithInternal(w.t.Context(), commitlog.Topic)
	Check(w.t, err)
	var assignment kadm.AlterPartitionAssignmentsReq
	var all kadm.TopicsSet
	for id, p := range topics[commitlog.Topic].Partitions {
		i := slices.Index(p.Replicas, p.Leader)
		assignment.Assign(commitlog.Topic, id, slices.Concat(p.Replicas[i+1:], p.Replicas[:i+1]))
		all.Add(commitlog.Topic, id)
	}
	_, err = w.Admin.AlterPartitionAssignments(w.t.Context(), assignment)
	Check(w.t, err)
	Eventually(w.t, "other coordinators", func() bool {
		_, _ = w.Admin.ElectLeaders(w.t.Context(), kadm.ElectPreferredReplica, all) // the leaders tell whether it worked
		now, err := w.Admin.ListTopicsWithInternal(w.t.Context(), commitlog.Topic)
		for id, p := range now[commitlog.Topic].Partitions {
			if p.Leader == topics[commitlog.Topic].Partitions[id].Leader {
				return false
			}
		}
		return err == nil
	})
}

// commitAtEachCoordinator has a bystander commit on each partition of __consumer_offsets. All that came before is then replicated.
func commitAtEachCoordinator(t *testing.T, c *Cluster, topic string) {
	t.Helper()
	var commits kadm.Offsets
	commits.AddOffset(topic, 0, 1, -1)
	for n := range 6 { // names that hash to the six partitions
		Eventually(t, "a bystander's commit", func() bool {
			return c.Admin.CommitAllOffsets(t.Context(), fmt.Sprint("bystander-", n), commits) == nil
		})
	}
}

// insist repeats a request that may be repeated, while a coordinator is not ready.
func (w *world) insist(what string, request func() error) {
	w.t.Helper()
	Eventually(w.t, what, func() bool {
		err := request()
		if !kerr.IsRetriable(err) && !errors.Is(err, kerr.ConcurrentTransactions) && !errors.Is(err, kerr.RebalanceInProgress) {
			Check(w.t, err)
		}
		return err == nil
	})
}

// commitAs commits on some partitions in one request: as a member, or else from outside the group.
func (w *world) commitAs(member *kgo.Client, group, topic string, at map[int32]int64, epoch int32) {
	w.t.Helper()
	var commits kadm.Offsets
	var records []*kgo.Record
	for p, offset := range at {
		commits.AddOffset(topic, p, offset, epoch)
		records = append(records, &kgo.Record{Topic: topic, Partition: p, Offset: offset - 1, LeaderEpoch: epoch})
	}
	w.insist("a commit of "+group, func() error {
		if member != nil {
			return member.CommitRecords(w.t.Context(), records...)
		}
		return w.Admin.CommitAllOffsets(w.t.Context(), group, commits)
	})
}

// transactor commits a group's offsets in transactions, with the requests of Kafka 3.
type transactor struct {
	w           *world
	client      *kgo.Client
	name, group string
	id          int64
	epoch       int16
}

func (w *world) transactor(group string) *transactor {
	w.t.Helper()
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(int16(kmsg.TxnOffsetCommit), 3)
	versions.SetMaxKeyVersion(int16(kmsg.EndTxn), 3)
	x := &transactor{w: w, name: Name("txn"), group: group}
	x.client = w.NewClient(kgo.TransactionalID(x.name), kgo.MaxVersions(versions))
	var err error
	x.id, x.epoch, err = x.client.ProducerID(w.t.Context())
	Check(w.t, err)
	return x
}

// send puts offsets into the open transaction, or a new one.
func (x *transactor) send(topic string, at map[int32]int64) {
	x.w.t.Helper()
	x.w.insist("a transaction", func() error {
		add := kmsg.AddOffsetsToTxnRequest{TransactionalID: x.name, Group: x.group, ProducerID: x.id, ProducerEpoch: x.epoch}
		answer, err := add.RequestWith(x.w.t.Context(), x.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(answer.ErrorCode)
	})
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.Group, commit.ProducerID, commit.ProducerEpoch = x.name, x.group, x.id, x.epoch
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: topic}}
	for p, offset := range at {
		commit.Topics[0].Partitions = append(commit.Topics[0].Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{
			Partition: p, Offset: offset, LeaderEpoch: -1,
		})
	}
	x.w.insist("a transactional commit", func() error {
		answer, err := commit.RequestWith(x.w.t.Context(), x.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(answer.Topics[0].Partitions[0].ErrorCode)
	})
}

// end ends the transaction, and waits until its marker is written.
func (x *transactor) end(commit bool) {
	x.w.t.Helper()
	x.w.insist(fmt.Sprint("the end of ", x.name), func() error {
		end := kmsg.EndTxnRequest{TransactionalID: x.name, ProducerID: x.id, ProducerEpoch: x.epoch, Commit: commit}
		answer, err := end.RequestWith(x.w.t.Context(), x.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(answer.ErrorCode)
	})
	x.w.insist("its marker", func() error {
		commits, err := x.w.Admin.FetchOffsets(kadm.RequireStable(x.w.t.Context()), x.group)
		return errors.Join(err, commits.Error())
	})
}
