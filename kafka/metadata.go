package kafka

import (
	"cmp"
	"context"
	"slices"

	"github.com/IBM/sarama"

	"tidemark/internal/usererr"
	"tidemark/offsets"
)

// metadata is the cluster's brokers and topics. The logs have no watermarks yet.
type metadata struct {
	clusterID  string
	brokers    []string
	controller string
	topics     map[string]*offsets.Topic
}

// fetchMetadata reads the named topics, or all of them if there are no names. It never creates one.
func (c *Client) fetchMetadata(ctx context.Context, names []string) (*metadata, error) {
	response, answered, err := callAny(ctx, c, c.routes.candidates(), func(b *conn) (*sarama.MetadataResponse, error) {
		return b.GetMetadata(sarama.NewMetadataRequest(sarama.MaxVersion, names))
	})
	if err != nil {
		return nil, usererr.Unavailable.Errorf("Kafka cannot be reached: %s.", explain(err))
	}
	l := &metadata{topics: make(map[string]*offsets.Topic, len(response.Topics))}
	if response.ClusterID != nil {
		l.clusterID = *response.ClusterID
	}
	addrs := make(map[int32]string, len(response.Brokers))
	for _, broker := range response.Brokers {
		addrs[broker.ID()] = broker.Addr()
		l.brokers = append(l.brokers, broker.Addr())
	}
	l.controller = cmp.Or(addrs[response.ControllerID], answered)
	if i := slices.Index(l.brokers, answered); i > 0 {
		l.brokers[0], l.brokers[i] = l.brokers[i], l.brokers[0]
	}

	c.routes.mu.Lock()
	defer c.routes.mu.Unlock()
	c.routes.brokers, c.routes.addrs = l.brokers, addrs
	if len(names) == 0 {
		clear(c.routes.leaders)
	}
	for _, t := range response.Topics {
		if t.Err == sarama.ErrUnknownTopicOrPartition || t.Err == sarama.ErrInvalidTopic {
			delete(c.routes.leaders, t.Name)
			continue
		}
		l.topics[t.Name], c.routes.leaders[t.Name] = topicOf(t, addrs)
	}
	return l, nil
}

// DeniedTopics returns those of some topics that Tidemark may not describe. Kafka leaves the commits on them out of its answers,
// and does not say so. It checks the permission first, so a topic need not exist to be denied.
func (c *Client) DeniedTopics(ctx context.Context, names ...string) (map[string]bool, error) {
	if len(names) == 0 {
		return nil, nil
	}
	cluster, err := c.fetchMetadata(ctx, names)
	if err != nil {
		return nil, err
	}
	denied := map[string]bool{}
	for name, topic := range cluster.topics {
		if Denied(topic.Err) {
			denied[name] = true
		}
	}
	return denied, nil
}

func topicOf(t *sarama.TopicMetadata, addrs map[int32]string) (topic *offsets.Topic, leaders []string) {
	topic = &offsets.Topic{Name: t.Name, Internal: t.IsInternal || offsets.IsInternal(t.Name)}
	if t.Err != sarama.ErrNoError {
		topic.Err = explainedError{t.Err}
		return topic, nil
	}
	if t.Uuid != (sarama.Uuid{}) {
		topic.ID = t.Uuid.String()
	}
	topic.Logs, leaders = make([]offsets.Log, len(t.Partitions)), make([]string, len(t.Partitions))
	topic.Placements = make([]offsets.Placement, len(t.Partitions))
	for _, p := range t.Partitions {
		if int(p.ID) < len(leaders) {
			leaders[p.ID] = addrs[p.Leader]
			topic.Placements[p.ID] = offsets.Placement{
				Leader:   offsets.Maybe[int32]{Value: p.Leader, Known: leaders[p.ID] != ""},
				Replicas: p.Replicas, ISR: p.Isr, Offline: p.OfflineReplicas,
			}
		}
	}
	for id, leader := range leaders {
		topic.Logs[id] = offsets.Log{Topic: t.Name, ID: int32(id), TopicID: topic.ID}
		if leader == "" {
			topic.Logs[id].Err = errNoLeader
		}
	}
	return topic, leaders
}
