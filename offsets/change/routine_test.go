package change_test

import (
	"fmt"
	"testing"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/commitlog"
)

func TestPatternsOfGeneratedNames(t *testing.T) {
	for name, want := range map[string]string{
		"spark-kafka-source-6f1d2c3b-88aa-4e0f-9c1d-0a1b2c3d4e5f--1734-driver-0": "spark-kafka-source-*",
		"console-consumer-48213":               "console-consumer-*",
		"anonymous.0b7c55e1-aaaa":              "anonymous.*",
		"6f1d2c3b-88aa-4e0f-9c1d-0a1b2c3d4e5f": "*",
		"größe_v2_20270104":                    "größe_v2_*",
		"billing":                              "",
		"tenant-1234-v2":                       "",
	} {
		if got, generated := change.NamePattern(name); got != want || generated != (want != "") {
			t.Errorf("%s has the pattern %q, want %q", name, got, want)
		}
	}
}

func TestCatchingUpHoldsBackOnlySoManyGroupsAndLosesNoEvent(t *testing.T) {
	const groups = 100_001
	began, changes := time.Now(), make([]commitlog.Change, groups)
	steps := []commitlog.Step{{From: offsets.Some(offsets.At(1)), To: offsets.Some(offsets.At(2))}}
	for n := range changes {
		changes[n] = commitlog.Change{Group: fmt.Sprint(n), Time: began.Add(time.Duration(n) * time.Second), Steps: steps}
	}
	c, evidence := change.NewLogClassifier(time.Second, nil), &change.Evidence{State: &offsets.ClusterState{}}
	early := c.Classify(changes, evidence, began).Events
	late := c.Classify(nil, evidence, began.AddDate(0, 1, 0)).Events
	if len(early) != groups/2 || len(early)+len(late) != groups || early[0].Group() != "0" || !early[0].Routine() {
		t.Fatalf("%d events came early, and %d late", len(early), len(late))
	}
}
