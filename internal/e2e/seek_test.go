package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	. "tidemark/internal/testenv"
)

func consumeFrom(ctx context.Context, snapshotURL, token, group string, brokers []string) (*kgo.Client, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, snapshotURL+"/export", nil) // .../api/v1/snapshots/7
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	var snapshot struct {
		Offsets []struct {
			Group, Topic string
			Partition    int32
			Offset       int64
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&snapshot); err != nil || response.StatusCode != http.StatusOK {
		return nil, errors.Join(err, errors.New(response.Status))
	}
	places := map[string]map[int32]kgo.Offset{}
	for _, saved := range snapshot.Offsets {
		if saved.Group == group {
			if places[saved.Topic] == nil {
				places[saved.Topic] = map[int32]kgo.Offset{}
			}
			places[saved.Topic][saved.Partition] = kgo.NewOffset().At(saved.Offset)
		}
	}
	return kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumePartitions(places))
}

func TestTheManualsConsumerSeeksToASnapshot(t *testing.T) {
	w := apacheWorld(t)
	topic, m := w.Topic(1, 10), w.terminal()
	group := w.Group(topic, 6)
	w.snapshot(group)
	consumer, err := consumeFrom(t.Context(), m.base+"/api/v1/snapshots/1", m.token, group, w.Brokers)
	Check(t, err)
	defer consumer.Close()
	Equal(t, "the first record", string(consumer.PollRecords(t.Context(), 1).Records()[0].Value), Value(0, 6))

	source, err := os.ReadFile("seek_test.go")
	Check(t, err)
	Contains(t, string(source), strings.Join(examples(t, "docs/elsewhere.md", "go"), ""))
}
