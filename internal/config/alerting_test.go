package config

import (
	"strings"
	"testing"
)

const twoClusters = `clusters: [{name: east, brokers: "k:1"}, {name: west, brokers: "k:1"}]
destinations: [{name: chat, kind: Slack, url: "https://example.com/hunter2"}]
`

func TestBadAlertingIsNamedAndSecretsAreNot(t *testing.T) {
	for want, yaml := range map[string]string{
		"rule 1 (a): the file has no destination named cat": "rules: [{name: a, kind: status, destination: cat}]",
		"rule 1: Give the rule a destination":               "rules: [{kind: status}]",
		"Choose what to watch: status or lag":               "rules: [{kind: lagg, destination: chat}]",
		"A rule on behind needs a limit":                    "rules: [{kind: behind, destination: chat}]",
		"A rule on status takes no limit":                   "rules: [{kind: status, limit: 5m, destination: chat}]",
		"A rule on the cluster needs a destination":         "rules: [{kind: cluster, to_owners: true}]",
		"rule 2: an earlier rule has the same name":         "rules: [{kind: plans, destination: chat}, {kind: plans, to_owners: true}]",
		"no cluster matches nrth":                           "owners: [{groups: a, team: t, clusters: nrth}]",
		"it excludes every cluster":                         "owners: [{groups: a, team: t, clusters: '!east, !west'}]",
		"owner 1: Give the groups":                          "owners: [{team: t}]",
		"owner 2 (a): an earlier owner has the same groups": "owners: [{groups: a, team: t}, {groups: [a], team: u}]",
		"line 3: teem is not a setting here":                "owners: [{groups: a, teem: t}]",
		"takes !test-* for a tag; put a pattern":            "rules:\n- kind: plans\n  destination: chat\n  groups: !test-*\n",
		"starts with ! or * in quotes":                      "owners:\n- groups: *-canary\n  ignore: true",
	} {
		if _, err := load(t, twoClusters+yaml, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	_, err := load(t, strings.Replace(twoClusters, "https", "htps", 1), "")
	if err == nil || !strings.Contains(err.Error(), "destination 1 (chat)") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestRulesAreReadAsPeopleTypeThem(t *testing.T) {
	clusters, err := load(t, twoClusters+`
rules:
  - {kind: Status, statuses: "Falling behind, down", groups: "a-*, !a-test", destination: chat, clusters: "!east"}
  - {kind: lag, limit: "10,000", hold: 2 min, destination: chat}`, "")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range clusters {
		for _, rule := range c.Alerting.Rules {
			got = append(got, c.Name+": "+rule.Value.Name)
		}
	}
	const want = "east: any group lags by more than 10,000 for 2 min; west: a-*, !a-test is down or falling-behind for 1 min; " +
		"west: any group lags by more than 10,000 for 2 min"
	if strings.Join(got, "; ") != want {
		t.Fatal(got)
	}
}
