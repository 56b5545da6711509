package offsets_test

import (
	"fmt"
	"slices"
	"testing"

	. "tidemark/offsets"
)

// reading returns a stopped classic group with a commit on each topic.
func reading(name, metadata string, topics ...string) *Group {
	g := &Group{Name: name, Type: Classic, Protocol: "consumer", State: Empty}
	for _, topic := range topics {
		g.Positions = append(g.Positions, Position{Log: &Log{Topic: topic}, Commit: Some(Commit{Metadata: metadata})})
	}
	return g
}

const streamsMetadata = "AgAAAZQx4d0A"

func TestInternalTopicsAreKnownByTheirNames(t *testing.T) {
	for topic, want := range map[string]InternalTopic{
		"shop-by-user-repartition":                                     Repartition,
		"shop-join-subscription-registration-topic":                    Subscription,
		"shop-join-subscription-response-topic":                        Subscription,
		"shop-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-0000000014-topic":   Subscription,
		"shop-KTABLE-FK-JOIN-SUBSCRIPTION-REGISTRATION-00000006-topic": Subscription,
		"shop-input-topic":                                             "",
		"shop-users-changelog":                                         "", // it has commits there, so that is an input
		"shopping-by-user-repartition":                                 "",
		"orders":                                                       "",
	} {
		g := reading("shop", "", topic)
		if got := g.InternalTopic(topic); got != want || g.IsStreams() != (want != "") {
			t.Errorf("%s is taken for %q, and the group for Streams: %t", topic, got, g.IsStreams())
		}
		if g.Type = Consumer; g.InternalTopic(topic) != "" {
			t.Errorf("%s is taken for internal in a KIP-848 group", topic)
		}
	}
}

func TestATopologyIsInferredOnlyForStreams(t *testing.T) {
	topics := []string{"orders", "shop-a-repartition", "shop-counts-changelog", "shop-eu-counts-changelog", "shop-users-changelog"}
	namedAfter := InternalTopicsByGroup(topics, func(name string) bool { return name == "shop" || name == "shop-eu" })
	for _, c := range []struct {
		group *Group
		want  string
	}{
		{
			reading("shop", "", "orders", "shop-a-repartition", "shop-users-changelog"),
			"&{[shop-a-repartition] [shop-counts-changelog] true}",
		},
		{reading("shop-eu", streamsMetadata, "orders"), "&{[] [shop-eu-counts-changelog] true}"},
		{reading("shop-eu", "", "orders"), "<nil>"},
		{reading("other", streamsMetadata, "orders"), "<nil>"},
	} {
		if got := fmt.Sprint(c.group.InferTopology(namedAfter[c.group.Name])); got != c.want {
			t.Errorf("%s has the topology %s, not %s", c.group.Name, got, c.want)
		}
	}
}

func TestTheCoordinatorsTopologyBeatsNames(t *testing.T) {
	g := reading("shop", "", "shop-input-repartition", "shuffled")
	g.Type, g.Topology = Streams, &Topology{Repartitions: []string{"shuffled"}}
	if inputs := g.InputTopics(); !slices.Equal(inputs, []string{"shop-input-repartition"}) {
		t.Errorf("its inputs are %v", inputs)
	}
}

func TestWhatRunsAGroup(t *testing.T) {
	with := func(name, clientID string) *Group {
		g := reading(name, "", "orders")
		g.Members = []Member{{ClientID: clientID}}
		return g
	}
	for want, groups := range map[string][]*Group{
		"connect-sink to-s3": {
			reading("connect-to-s3", "", "orders"), with("connect-to-s3", "renamed"), with("renamed", "connector-consumer-to-s3-12"),
		},
		"connect-workers ": {{Name: "connect-cluster", Type: Classic, Protocol: "connect"}},
		"streams ":         {reading("connect-four", streamsMetadata, "orders")},
		" ": {
			with("connect-four", "consumer-connect-four-1"), with("billing", "connector-consumer-x"), reading("connect-", ""),
		},
	} {
		for _, g := range groups {
			if got := string(g.Application()) + " " + g.SinkConnector(); got != want {
				t.Errorf("%s is taken for %q, not %q", g.Name, got, want)
			}
		}
	}
}
