package kafka

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestSendOutlivesASASLSession(t *testing.T) {
	t.Parallel()
	const session = 25 * time.Second // sarama renews it in the last twentieth at the latest, which must be over a second
	addrs, err := testenv.FreeAddrs(0)
	testenv.Check(t, err)
	testenv.OwnApache(t, testenv.Layout{Ports: []int{0}, Listeners: ",SASL_PLAINTEXT://" + addrs[0], Settings: fmt.Sprintf(`
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT
connections.max.reauth.ms=%d
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_reader="secret";
`, session.Milliseconds())})
	client := NewClient(Config{Brokers: addrs, SASL: &SASL{Mechanism: "PLAIN", Username: "reader", Password: "secret"}})
	b, err := client.recordPool.acquire(t.Context(), addrs[0])
	testenv.Check(t, err)
	defer b.close()

	// The broker closes a connection on which any other request follows the end of the session.
	for opened := time.Now(); time.Since(opened) < session+2*time.Second; time.Sleep(20 * time.Millisecond) {
		request, response := kmsg.NewPtrMetadataRequest(), kmsg.NewPtrMetadataResponse()
		request.Version = 9
		testenv.Check(t, b.send(request, response))
		testenv.Equal(t, "the brokers", len(response.Brokers), 1)
	}
}

func TestThrottledFetchesHoldUpNoCommitAndNoOtherFetch(t *testing.T) {
	fake, client, moves := planOnFake(t, 1)
	fake.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		response := r.ResponseKind().(*kmsg.FetchResponse)
		response.ThrottleMillis = int32(time.Hour.Milliseconds())
		return response, nil, true
	})
	_, err := client.Fetch(t.Context(), moves[0].Partition, 0, 1)
	testenv.Equal(t, "whether it is throttled", Throttled(err) && usererr.Unavailable.Is(err), true)
	client.Write(t.Context(), moves, &offsets.ClusterState{})
	testenv.Equal(t, "the result", moves[0].Result, reset.Acknowledged)

	_, err = client.Fetch(t.Context(), moves[0].Partition, 0, 1)
	testenv.Check(t, err)
}

func TestMutedConnectionsDoNotPileUp(t *testing.T) {
	fake, client, moves := planOnFake(t, 1)
	var fetches atomic.Int64
	fake.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		fetches.Add(1)
		response := r.ResponseKind().(*kmsg.FetchResponse)
		response.ThrottleMillis = int32(time.Hour.Milliseconds())
		return response, nil, true
	})
	for range 2 * maxMuted {
		_, err := client.Fetch(t.Context(), moves[0].Partition, 0, 1)
		testenv.Equal(t, "whether it is throttled", Throttled(err), true)
	}
	testenv.Equal(t, "the fetches that were sent", fetches.Load(), maxMuted)
}
