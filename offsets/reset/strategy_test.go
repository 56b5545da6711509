package reset_test

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"tidemark/internal/usererr"
	. "tidemark/offsets"
	. "tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

func TestEachStrategyOnAScope(t *testing.T) {
	source := func(now FreshState) FreshState {
		other := cluster(logs(3), 7, -1, 9).Groups[0]
		other.Name = "source"
		now.Groups = append(now.Groups, other)
		return now
	}
	for _, c := range []struct {
		strategy    Strategy
		title, want string
	}{
		{ToEarliest{}, "Move to the earliest offsets", "500>0, 990>0, none>0"},
		{ToLatest{}, "Move to the latest offsets", "500>1,000, 990>1,000, none>1,000"},
		{ToCurrent{}, "Commit the current offsets", "500>500, 990>990, none>1,000"},
		{ToOffset{1001}, "Move to offset 1,001", "500>1,001 past-end, 990>1,001 past-end, none>1,001 past-end"},
		{ShiftBy{20}, "Shift by 20", "500>520, 990>1,000, none>none unmovable"},
		{CopyGroup{"source"}, "Copy the offsets of source", "500>7, none>9"},
		{DeleteOffsets{}, "Delete offsets", "500>none, 990>none"},
	} {
		draft, err := tryPreview(ofTopic(c.strategy), source(cluster(logs(3), 500, 990, -1)))
		if err != nil {
			t.Fatal(c.title, err)
		}
		same(t, "the title", draft.Title, c.title)
		same(t, c.title, rows(draft.Moves), c.want)
	}
}

func TestIncompleteRequestsNameTheField(t *testing.T) {
	group := Scope{Groups: []string{"g"}}
	for field, requests := range map[string][]*Request{
		"strategy": {{Scope: group}},
		"groups": {
			{Strategy: ToLatest{}}, {Strategy: AsOf{}}, {Strategy: ToLatest{}, Groups: group.Groups, AllGroups: true},
		},
		"topics":  {{Strategy: ToLatest{}, Scope: group}, ofTopic(SkipRecord{5})},
		"time":    {ofTopic(ToTime{time.UnixMilli(-1)})},
		"source":  {ofTopic(CopyGroup{}), ofTopic(CopyGroup{"g"}), ofTopic(CopyGroup{"missing"})},
		"cluster": {ofTopic(FromCluster{})},
		"offsets": {{Strategy: ToOffsets{}}},
		"by_time": {{Strategy: ToLatest{}, Options: Options{ByTime: true}}},
	} {
		for _, r := range requests {
			_, err := tryPreview(r, cluster(logs(1), 500))
			if refusal, ok := errors.AsType[*usererr.Error](err); !ok || refusal.Field != field {
				t.Errorf("%+v: got %v, want an error in %s", r, err, field)
			}
		}
	}
}

// The JSON is as the first release stored it.
func TestStoredRequestsKeepTheirShape(t *testing.T) {
	at := time.Date(2026, 12, 31, 9, 30, 0, 0, time.UTC)
	given := snapshot.Set{ClusterID: "c", Offsets: []snapshot.Saved{{Group: "g", Commit: At(5)}}}
	const row = `{"group":"g","topic":"","partition":0,"offset":5,"leader_epoch":-1}`
	stored := map[string]Strategy{
		`"earliest"`: ToEarliest{}, `"latest"`: ToLatest{}, `"current"`: ToCurrent{}, `"delete"`: DeleteOffsets{},
		`"offset"`: ToOffset{}, `"offset","offset":5`: ToOffset{5}, `"shift","offset":-5`: ShiftBy{-5}, `"skip","offset":5`: SkipRecord{5},
		`"time","time":"2026-12-31T09:30:00Z"`: ToTime{at}, `"as-of","time":"2026-12-31T09:30:00Z"`: AsOf{at},
		`"copy","source":"s"`: CopyGroup{"s"}, `"cluster","cluster":"east"`: FromCluster{"east"}, `"restore","snapshot":7`: Restore{7},
		`"undo","undo_of":7`: Undo{7}, `"finish","rest_of":7`: Finish{7}, `"put-back","event":7`: PutBack{7},
		`"offsets","given":{"cluster_id":"c","offsets":[` + row + `]}`: ToOffsets{given},
	}
	for text, strategy := range stored {
		want := &Request{Strategy: strategy, Groups: []string{"g"}, As: "h", Options: Options{AllowClamp: true}}
		encoded, err := want.Encode()
		if err != nil {
			t.Fatal(err)
		}
		for _, data := range []string{`{"strategy":` + text + `,"groups":["g"],"as":"h","options":{"allow_clamp":true}}`, string(encoded)} {
			if got, err := DecodeRequest([]byte(data)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, %v", data, got, err)
			}
		}
	}
}

func TestArgumentsAreParsedAsTyped(t *testing.T) {
	now := time.Date(2026, 12, 31, 9, 30, 0, 0, time.UTC)
	for _, c := range []struct{ name, typed, want string }{
		{"offset", "1,204", "{1204}"},
		{"offset", "-1", `"-1" is negative, and an offset cannot be.`},
		{"shift", "−1 000", "{-1000}"},
		{"time", " ", "Give a date and time."},
		{"duration", "PT30M", "{2026-12-31 09:00:00 +0000 UTC}"},
		{"sideways", "", "Choose where to move the offsets."},
	} {
		strategy, err := DefinitionOf(c.name).Parse(Argument{Text: c.typed, Zone: time.UTC, Now: now})
		got := fmt.Sprint(strategy)
		if err != nil {
			got = err.Error()
		}
		same(t, c.name+" "+c.typed, got, c.want)
	}
}
