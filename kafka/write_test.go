package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// planOnFake returns a cluster with one topic, a client for it, and a plan's rows: one for each of some groups.
func planOnFake(t *testing.T, groups int) (*kfake.Cluster, *Client, []reset.Move) {
	t.Helper()
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	client := NewClient(Config{Brokers: fake.ListenAddrs()})
	t.Cleanup(client.Close)
	moves := make([]reset.Move, groups)
	for i := range moves {
		row := offsets.GroupPartition{Group: fmt.Sprintf("group-%03d", i), Topic: "orders"}
		moves[i] = reset.Move{GroupPartition: row, To: offsets.Some(offsets.At(0)), Chosen: true}
	}
	reset.MarkInFlight(moves)
	return fake, client, moves
}

func TestGroupsLateInALongPlanAreRetriedToo(t *testing.T) {
	fake, client, moves := planOnFake(t, 30)
	var refused sync.Map
	fake.ControlKey(int16(kmsg.OffsetCommit), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		request := r.(*kmsg.OffsetCommitRequest)
		if _, again := refused.LoadOrStore(request.Group, true); again {
			return nil, nil, false
		}
		time.Sleep(10 * time.Millisecond) // so that the plan takes far longer than one request is retried for
		response := request.ResponseKind().(*kmsg.OffsetCommitResponse)
		response.Topics = []kmsg.OffsetCommitResponseTopic{{
			Topic: "orders", Partitions: []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: kerr.CoordinatorLoadInProgress.Code}},
		}}
		return response, nil, true
	})
	w := writer{client: client, state: &offsets.ClusterState{}, slots: make(chan struct{}, 2), retryFor: 50 * time.Millisecond}
	w.write(t.Context(), moves)
	for _, m := range moves {
		if m.Result != reset.Acknowledged {
			t.Errorf("%s is %s: %s", m.Group, m.Result, m.Cause)
		}
	}
}

func TestRowThatWasNeverSentSaysWhy(t *testing.T) {
	_, client, moves := planOnFake(t, 1)
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("the database is gone"))
	client.Write(ctx, moves, &offsets.ClusterState{})
	if m := moves[0]; m.Result != reset.Refused || m.Cause != "not sent: the database is gone" {
		t.Fatalf("the row is %s: %s", m.Result, m.Cause)
	}
}

func TestWhatEachAnswerMakesOfARow(t *testing.T) {
	const (
		ok, denied            = sarama.ErrNoError, sarama.ErrGroupAuthorizationFailed
		loading, notAvailable = sarama.ErrOffsetsLoadInProgress, sarama.ErrConsumerCoordinatorNotAvailable
		moved                 = sarama.ErrNotCoordinatorForConsumer
	)
	unsent := unsentError{io.EOF}
	for name, c := range map[string]struct {
		answers []error // one after the other; a code is the broker's, and any other error is the connection's
		want    reset.Result
		retried bool
	}{
		"taken":                              {[]error{ok}, reset.Acknowledged, false},
		"denied":                             {[]error{denied}, reset.Refused, false},
		"the group has members":              {[]error{sarama.ErrUnknownMemberId}, reset.Refused, false},
		"still loading":                      {[]error{loading}, reset.Refused, true},
		"taken after loading":                {[]error{loading, ok}, reset.Acknowledged, false},
		"never sent":                         {[]error{unsent}, reset.Refused, true},
		"silence":                            {[]error{io.EOF}, reset.NoAnswer, false},
		"the broker's own time-out":          {[]error{sarama.ErrRequestTimedOut}, reset.NoAnswer, false},
		"perhaps appended":                   {[]error{notAvailable}, reset.NoAnswer, true},
		"perhaps appended, and then denied":  {[]error{notAvailable, denied}, reset.NoAnswer, false},
		"moved, and no successor is reached": {[]error{moved, unsent}, reset.NoAnswer, true},
		"moved, and denied by its successor": {[]error{moved, denied}, reset.Refused, false},
		"moved, in a live move":              {[]error{moved, sarama.ErrUnknownMemberId}, reset.NoAnswer, false},
	} {
		tries := attempts{live: strings.Contains(name, "live")}
		var again []*reset.Move
		row := &reset.Move{}
		for _, err := range c.answers {
			answer := codes{}
			if code, isCode := errors.AsType[sarama.KError](err); isCode {
				answer.partitions, err = map[string]map[int32]sarama.KError{"": {0: code}}, nil
			}
			again = tries.settle([]*reset.Move{row}, answer, err)
		}
		if row.Result != c.want || (len(again) > 0) != c.retried {
			t.Errorf("%s: the row is %s, with %d to send again", name, row.Result, len(again))
		}
	}
}
