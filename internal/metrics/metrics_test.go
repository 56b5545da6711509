package metrics

import (
	"errors"
	"strings"
	"testing"

	"tidemark/offsets/overview"
	"tidemark/offsets/owner"
)

func TestEveryGroupSaysWhoOwnsItAndWhetherItCounts(t *testing.T) {
	owned, old, ignored := &overview.Group{}, &overview.Group{}, &overview.Group{}
	owned.Name, owned.Owner = "billing", owner.Owner{Team: `pay "ments"`, Runbook: "https://wiki.test/billing"}
	old.Name, old.Abandoned = "old", true
	ignored.Name, ignored.Owner = "scratch", owner.Owner{Ignore: true}
	view := &overview.View{Groups: []*overview.Group{owned.Stale(errors.New("no answer")), old, ignored}}
	var out strings.Builder
	if err := NewExporter().Write(&out, []Cluster{{Name: "east", View: view}}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`owner{cluster="east",consumergroup="billing",team="pay \"ments\"",runbook="https://wiki.test/billing"} 1`,
		`owner{cluster="east",consumergroup="old",team="",runbook=""} 1`,
		`abandoned{cluster="east",consumergroup="billing"} 0`,
		`abandoned{cluster="east",consumergroup="old"} 1`,
		`ignored{cluster="east",consumergroup="old"} 0`,
		`ignored{cluster="east",consumergroup="scratch"} 1`,
	} {
		if !strings.Contains(out.String(), "\ntidemark_consumergroup_"+want+"\n") {
			t.Errorf("%s is missing", want)
		}
	}
}
