package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/human"
	"tidemark/internal/pace"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
)

// checkSandbox refuses to change a topic, unless the cluster is for trying things out.
func (s Service) checkSandbox(topic string) error {
	switch {
	case !s.caller.Rights.Somewhere(access.Admin):
		return s.caller.Need(access.Admin)
	case !s.cluster.Sandbox:
		return usererr.Forbidden.Errorf(
			"Cluster %s is not a sandbox, so Tidemark does not change its topics or produce to them.", s.cluster.Name,
		)
	case offsets.IsInternal(topic):
		return usererr.InField("topic", usererr.Forbidden.Errorf("%s is an internal topic.", topic))
	}
	return usererr.InField("topic", offsets.CheckTopicName(topic))
}

// topicChange is a change to a topic, as the audit log words it.
type topicChange struct {
	subject, request string
	action, detail   string       // once it is made
	commits          []reset.Move // that go with it
}

// change audits the request for a change, so that none goes unrecorded, makes the change, and audits how that ended.
func (s Service) change(ctx context.Context, c topicChange, work func(context.Context) error) error {
	if err := s.cluster.Store.Audit(ctx, s.caller.AuditEntry("topic.requested", c.subject, c.request), c.commits); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	defer s.cluster.Monitor.RequestRead()
	if err := work(ctx); err != nil {
		return errors.Join(err, s.cluster.Store.Audit(ctx, s.caller.AuditEntry("topic.failed", c.subject, err.Error()), nil))
	}
	return s.cluster.Store.Audit(ctx, s.caller.AuditEntry(c.action, c.subject, c.detail), c.commits)
}

// Spec describes a topic to create. A count of 0 leaves it to the brokers.
type Spec struct {
	Name                 string
	Partitions, Replicas int64
}

// Create creates a topic on a sandbox, and waits a moment for it to have leaders.
func (s Service) Create(ctx context.Context, t Spec) error {
	if err := s.checkSandbox(t.Name); err != nil {
		return err
	}
	if t.Partitions < 0 || t.Partitions > 1000 || t.Replicas < 0 || t.Replicas > 100 {
		return usererr.InField("partitions", usererr.Invalid.Errorf("A topic made here has up to 1,000 partitions and 100 replicas."))
	}
	if _, _, err := s.Read(ctx, t.Name); err == nil {
		return usererr.InField("topic", usererr.Conflict.Errorf("There is a topic named %s already.", t.Name))
	}
	return s.change(ctx, topicChange{subject: t.Name, request: "To create it.", action: "topic.created"}, func(ctx context.Context) error {
		err := s.cluster.Kafka.CreateTopic(ctx, t.Name, int32(cmp.Or(t.Partitions, -1)), int16(cmp.Or(t.Replicas, -1)))
		for end := time.Now().Add(backend.OptionalTimeout); err == nil && time.Now().Before(end); pace.Sleep(ctx, 50*time.Millisecond) {
			if topic, _, err := s.Read(ctx, t.Name); err == nil && topic.Size().Known {
				break
			}
		}
		return err
	})
}

// Delete deletes a topic on a sandbox, if its name was typed again. The audit entry holds the commits that go with it.
func (s Service) Delete(ctx context.Context, name, typed string) error {
	if err := s.checkSandbox(name); err != nil {
		return err
	}
	if typed != name {
		return usererr.InField("confirm", usererr.Invalid.Errorf("To delete the topic, confirm with its exact name."))
	}
	topic, _, err := s.Read(ctx, name)
	if err != nil {
		return err
	}
	var commits []reset.Move
	for _, g := range s.groups().View().Describe(topic).Readers {
		for _, p := range g.On(name).Positions {
			if p.Commit.Known && offsets.CheckGroupName(g.Name) == nil {
				commits = append(commits, reset.Move{
					Group: g.Name, Partition: p.Log.Partition,
					TopicID: topic.ID, From: p.Commit, Delete: true, Chosen: true,
				})
			}
		}
	}
	detail := fmt.Sprintf("It held %s and had %s.", human.Count(topic.Size().Value, "offset"), human.Count(len(commits), "commit"))
	deletion := topicChange{subject: name, request: "To delete it.", action: "topic.deleted", detail: detail, commits: commits}
	return s.change(ctx, deletion, func(ctx context.Context) error { return s.cluster.Kafka.DeleteTopic(ctx, name) })
}

// Produce writes one record to a partition on a sandbox. Acks is "0", "1" or "all". With "0", its offset is unknown.
func (s Service) Produce(
	ctx context.Context, p offsets.Partition, record record.Record, acks string,
) (offset offsets.Maybe[int64], err error) {
	if err := s.checkSandbox(p.Topic); err != nil {
		return offset, err
	}
	required, valid := map[string]kafka.Acks{"0": 0, "1": 1, "all": -1}[acks]
	if !valid {
		return offset, usererr.InField("acks", usererr.Invalid.Errorf("Acks is 0, 1 or all."))
	}
	topic, _, err := s.Read(ctx, p.Topic)
	if err == nil {
		_, err = topic.SelectLogs(offsets.Some(p.ID))
	}
	if err != nil {
		return offset, err
	}
	record.Time = time.Now().Truncate(time.Millisecond)
	detail := fmt.Sprintf("One record of %s, with acks %s.", human.Count(len(record.Key)+len(record.Value), "byte"), acks)
	production := topicChange{subject: p.String(), request: "To produce a record.", action: "topic.produced", detail: detail}
	err = s.change(ctx, production, func(ctx context.Context) (err error) {
		offset, err = s.cluster.Kafka.Produce(ctx, p, record, required)
		return err
	})
	return offset, err
}
