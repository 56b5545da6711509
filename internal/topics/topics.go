package topics

import (
	"cmp"
	"context"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/overview"
)

// Get reads one topic afresh, with its settings.
func (s Service) Get(ctx context.Context, name string) (*overview.Topic, error) {
	read, _, err := s.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	whole := s.cluster.Monitor.View()
	topic := whole.Within(s.caller.Rights).DescribeWithin(whole, read)
	if settings, err := s.cluster.Kafka.Settings(ctx, []string{name}); err == nil {
		topic.Settings = settings.Topics[name]
	}
	return topic, nil
}

// Read reads a topic afresh, and a group with it if one is named.
func (s Service) Read(ctx context.Context, name string, groups ...string) (*offsets.Topic, *offsets.ClusterState, error) {
	if err := cmp.Or(s.caller.NeedOnTopic(access.Viewer, name), offsets.CheckTopicName(name)); err != nil {
		return nil, nil, usererr.InField("topic", err)
	}
	state, err := s.cluster.Reader.Read(ctx, offsets.Query{Topics: []string{name}, Groups: groups, AllowStale: true})
	if err != nil {
		return nil, nil, err
	}
	switch topic := state.Topics[name]; {
	case topic == nil:
		return nil, nil, usererr.InField("topic", usererr.NotFound.Errorf("There is no topic named %s.", name))
	case topic.Err != nil:
		return nil, nil, usererr.Unavailable.Errorf("Topic %s cannot be read: %s.", name, topic.Err)
	default:
		return topic, state, nil
	}
}
