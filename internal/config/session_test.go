package config

import (
	"testing"
	"time"

	"tidemark/internal/testenv"
	"tidemark/offsets"
)

// Sarama does not send a Fetch, so it would not notice that the session has ended.
func TestASessionIsRenewedBeforeAFetch(t *testing.T) {
	const session = 50 * time.Millisecond
	msk := startMSK(t, session)
	t.Setenv("AWS_ACCESS_KEY_ID", "ENV")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "env-secret")
	client, partition := clientOf(t, mskSettings(msk, ""), ""), offsets.Partition{Topic: msk.Topic(1, 5)}
	_, err := client.Fetch(t.Context(), partition, 0, 1<<20)
	testenv.Check(t, err)
	for range 3 {
		ends := time.Now().Add(session)
		testenv.Eventually(t, "the session's end", func() bool { return time.Now().After(ends) })
		msk.Log()
		_, err := client.Fetch(t.Context(), partition, 0, 1<<20)
		testenv.Check(t, err)
		log := msk.Log()
		testenv.Equal(t, "the first thing that the broker saw", log[0], "sign in as ENV")
		testenv.Equal(t, "the last", log[len(log)-1], "Fetch")
	}
}
