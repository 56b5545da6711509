package kafka

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/IBM/sarama"

	"tidemark/internal/usererr"
	"tidemark/offsets"
)

// Settings reads how long the cluster keeps commits, and what some topics keep, in one request.
// It leaves out what Tidemark has no permission to see.
func (c *Client) Settings(ctx context.Context, topics []string) (offsets.Settings, error) {
	response, _, err := callAny(ctx, c, c.routes.candidates(), func(b *conn) (*sarama.DescribeConfigsResponse, error) {
		request := &sarama.DescribeConfigsRequest{Version: 2}
		if id, known := c.routes.brokerID(b.Addr()); known { // a broker tells only its own settings
			request.Resources = append(request.Resources, &sarama.ConfigResource{
				Type: sarama.BrokerResource, Name: strconv.Itoa(int(id)), ConfigNames: []string{"offsets.retention.minutes"},
			})
		}
		for _, topic := range topics {
			request.Resources = append(request.Resources, &sarama.ConfigResource{
				Type: sarama.TopicResource, Name: topic,
				ConfigNames: []string{"cleanup.policy", "retention.ms", "retention.bytes", "min.insync.replicas"},
			})
		}
		return b.DescribeConfigs(request)
	})
	if err != nil {
		return offsets.Settings{}, usererr.Unavailable.Errorf("Kafka's settings cannot be read: %s.", explain(err))
	}
	settings := offsets.Settings{Topics: make(map[string]offsets.TopicSettings, len(topics))}
	for _, resource := range response.Resources {
		var topic offsets.TopicSettings
		for _, config := range resource.Configs {
			n, err := strconv.ParseInt(config.Value, 10, 64)
			switch limited := err == nil && n >= 0; {
			case config.Name == "cleanup.policy":
				topic.Cleanup = config.Value
			case !limited:
			case config.Name == "offsets.retention.minutes":
				settings.OffsetsRetention = finiteDuration(n, time.Minute)
			case config.Name == "retention.ms":
				topic.Retention = finiteDuration(n, time.Millisecond)
			case config.Name == "retention.bytes":
				topic.RetentionBytes = offsets.Some(n)
			case config.Name == "min.insync.replicas":
				topic.MinInSync = int(n)
			}
		}
		if resource.Type == sarama.TopicResource {
			settings.Topics[resource.Name] = topic
		}
	}
	return settings, nil
}

// finiteDuration is absent for the centuries by which people mean "for ever".
func finiteDuration(n int64, unit time.Duration) offsets.Maybe[time.Duration] {
	if n > math.MaxInt64/int64(unit)/2 {
		return offsets.Maybe[time.Duration]{}
	}
	return offsets.Some(time.Duration(n) * unit)
}
