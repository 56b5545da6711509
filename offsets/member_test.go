package offsets_test

import (
	"strings"
	"testing"

	"tidemark/offsets"
)

func TestReplicasWithOneClientIDAndHostAreToldApart(t *testing.T) {
	for want, m := range map[string]offsets.Member{
		"(id 3f2a9c1e)":               {ID: "rdkafka-3f2a9c1e-7b1d-4c55-9a0e-5d6f7a8b9c0d"},
		"(id 9SpJDRVkwBSzNL4tW6ZUWA)": {ID: "9SpJDRVkwBSzNL4tW6ZUWA"},
		"(instance billing-2)":        {ID: "billing-2-3f2a9c1e-7b1d-4c55-9a0e-5d6f7a8b9c0d", InstanceID: "billing-2"},
	} {
		m.ClientID, m.Host = strings.Repeat("c", 30_000), "10.0.0.7"
		if got := m.DistinctLabel(); got != m.ClientID[:100]+" on 10.0.0.7 "+want {
			t.Errorf("got %.200s, want %s", got, want)
		}
	}
}
