package e2e

import (
	"testing"

	"tidemark/internal/records"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
)

func TestAnOperatorOfGroupsAloneCannotSetFormats(t *testing.T) {
	w := fakeWorld(t)
	topic, team := w.Topic(1, 1), access.Grants{{Role: access.Operator, Groups: access.Patterns{"billing"}}}
	svc := w.clusters[0].For(access.Actor{Name: "team", Grants: team})
	_, err := svc.Records().SetFormats(t.Context(), records.FormatChange{Topic: topic})
	expectError(t, err, usererr.Forbidden, "only on some groups")
}
