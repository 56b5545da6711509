package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/pace"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/overview"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
)

// Topic reads one topic afresh, with its settings.
func (d *Desk) Topic(ctx context.Context, name string) (*overview.Topic, error) {
	read, _, err := d.readTopic(ctx, name)
	if err != nil {
		return nil, err
	}
	topic := d.View().Describe(read)
	if settings, err := d.kafka.Settings(ctx, []string{name}); err == nil {
		topic.Settings = settings.Topics[name]
	}
	return topic, nil
}

// checkSandbox refuses to change a topic, unless the cluster is for trying things out.
func (d *Desk) checkSandbox(topic string) error {
	switch {
	case !d.Rights.Somewhere(access.Admin):
		return d.Need(access.Admin)
	case !d.Sandbox:
		return usererr.Forbidden.Errorf("Cluster %s is not a sandbox, so Tidemark does not change its topics or produce to them.", d.Name)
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
func (d *Desk) change(ctx context.Context, c topicChange, work func(context.Context) error) error {
	if err := d.store.Audit(ctx, d.entry("topic.requested", c.subject, c.request), c.commits); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	defer d.monitor.RequestRead()
	if err := work(ctx); err != nil {
		return errors.Join(err, d.store.Audit(ctx, d.entry("topic.failed", c.subject, err.Error()), nil))
	}
	return d.store.Audit(ctx, d.entry(c.action, c.subject, c.detail), c.commits)
}

// NewTopic describes a topic to create. A count of 0 leaves it to the brokers.
type NewTopic struct {
	Name                 string
	Partitions, Replicas int64
}

// CreateTopic creates a topic on a sandbox, and waits a moment for it to have leaders.
func (d *Desk) CreateTopic(ctx context.Context, t NewTopic) error {
	if err := d.checkSandbox(t.Name); err != nil {
		return err
	}
	if t.Partitions < 0 || t.Partitions > 1000 || t.Replicas < 0 || t.Replicas > 100 {
		return usererr.InField("partitions", usererr.Invalid.Errorf("A topic made here has up to 1,000 partitions and 100 replicas."))
	}
	if _, _, err := d.readTopic(ctx, t.Name); err == nil {
		return usererr.InField("topic", usererr.Conflict.Errorf("There is a topic named %s already.", t.Name))
	}
	return d.change(ctx, topicChange{subject: t.Name, request: "To create it.", action: "topic.created"}, func(ctx context.Context) error {
		err := d.kafka.CreateTopic(ctx, t.Name, int32(cmp.Or(t.Partitions, -1)), int16(cmp.Or(t.Replicas, -1)))
		for end := time.Now().Add(pageTimeout); err == nil && time.Now().Before(end); pace.Sleep(ctx, 50*time.Millisecond) {
			if topic, _, err := d.readTopic(ctx, t.Name); err == nil && topic.Size().Known {
				break
			}
		}
		return err
	})
}

// DeleteTopic deletes a topic on a sandbox, if its name was typed again. The audit entry holds the commits that go with it.
func (d *Desk) DeleteTopic(ctx context.Context, name, typed string) error {
	if err := d.checkSandbox(name); err != nil {
		return err
	}
	if typed != name {
		return usererr.InField("confirm", usererr.Invalid.Errorf("To delete the topic, confirm with its exact name."))
	}
	topic, _, err := d.readTopic(ctx, name)
	if err != nil {
		return err
	}
	var commits []reset.Move
	for _, g := range d.View().Describe(topic).Readers {
		for _, p := range g.On(name).Positions {
			if p.Commit.Known && offsets.CheckGroupName(g.Name) == nil {
				commits = append(commits, reset.Move{GroupPartition: offsets.GroupPartition{Group: g.Name, Partition: p.Log.Partition}, TopicID: topic.ID, From: p.Commit, Delete: true, Chosen: true})
			}
		}
	}
	detail := fmt.Sprintf("It held %s and had %s.", human.Count(topic.Size().Value, "offset"), human.Count(len(commits), "commit"))
	deletion := topicChange{subject: name, request: "To delete it.", action: "topic.deleted", detail: detail, commits: commits}
	return d.change(ctx, deletion, func(ctx context.Context) error { return d.kafka.DeleteTopic(ctx, name) })
}

// Produce writes one record to a partition on a sandbox. Acks is "0", "1" or "all". With "0", its offset is unknown.
func (d *Desk) Produce(ctx context.Context, p offsets.Partition, record record.Record, acks string) (offset offsets.Maybe[int64], err error) {
	if err := d.checkSandbox(p.Topic); err != nil {
		return offset, err
	}
	required, valid := map[string]kafka.Acks{"0": 0, "1": 1, "all": -1}[acks]
	if !valid {
		return offset, usererr.InField("acks", usererr.Invalid.Errorf("Acks is 0, 1 or all."))
	}
	topic, _, err := d.readTopic(ctx, p.Topic)
	if err == nil {
		_, err = logsOf(topic, offsets.Some(p.ID))
	}
	if err != nil {
		return offset, err
	}
	record.Time = time.Now().Truncate(time.Millisecond)
	detail := fmt.Sprintf("One record of %s, with acks %s.", human.Count(len(record.Key)+len(record.Value), "byte"), acks)
	production := topicChange{subject: p.String(), request: "To produce a record.", action: "topic.produced", detail: detail}
	err = d.change(ctx, production, func(ctx context.Context) (err error) {
		offset, err = d.kafka.Produce(ctx, p, record, required)
		return err
	})
	return offset, err
}
