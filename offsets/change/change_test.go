package change_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/offsets"
	. "tidemark/offsets/change"
	"tidemark/offsets/reset"
)

const verified = reset.Verified

type eventCases map[string]struct {
	script *script
	want   string
}

func (cases eventCases) check(t *testing.T) {
	t.Helper()
	for name, c := range cases {
		if got := c.script.told(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestConsumersMakeNoEvent(t *testing.T) {
	eventCases{
		"progress":                 {joined().runs().reads(1, 5, 5, 90), ""},
		"a member's last commit":   {joined().runs().reads(1).stops().reads(9, 9), ""},
		"a first commit":           {joined().reads(none, 7), ""},
		"a member that a plan saw": {joined().reads(1).memberSeen().reads(9, 9), ""},
		"commits without members":  {simple().reads(1, 2, 3, 4).stays(4, 200).reads(5).stays(5, 20), ""},
		"those, once a minute":     {simple().stays(1, 6).stays(2, 6).stays(3, 6).stays(4, 6).stays(5, 30), ""},
		"those, after a restart":   {simple().reads(1, 2, 3, 4).restart(time.Hour).reads(5).stays(6, 20), ""},
		"those, across a restart":  {simple().reads(1, 2, 3).restart(0).reads(3, 4).stays(4, 20), ""},
		"while we were down":       {joined().reads(10).restart(0).reads(800), ""},
		"while Kafka was down":     {joined().reads(10).with(func(s *script) { s.now = s.now.Add(time.Hour) }).reads(800), ""},
	}.check(t)
}

func TestOutsideMovesMakeOneEventEach(t *testing.T) {
	partial := func(s *script) { s.gaps = []error{errors.New("a broker is down")} }
	epoch := func(epoch int32) func(*script) { return func(s *script) { s.epoch = epoch } }
	eventCases{
		"a rewind":                       {joined().reads(900, 0, 0), "rewind 900>0"},
		"a rewind while running":         {joined().runs().reads(900, 20), "rewind 900>20"},
		"a rewind while we were down":    {joined().reads(900).restart(time.Hour).reads(3), "rewind 900>3"},
		"a jump":                         {joined().reads(10, 800), "jump 10>800"},
		"a jump after a member left":     {joined().reads(10).memberSeen().reads(20, 800), "jump 20>800"},
		"a jump, never with members":     {simple().reads(10).stays(800, 10), "jump 10>800"},
		"a jump held over a restart":     {simple().reads(10, 800).restart(0).stays(800, 10), "jump 10>800"},
		"a jump held, and then a rewind": {simple().reads(10, 800, 5), "jump 10>800, rewind 800>5"},
		"a partial read":                 {joined().reads(900).with(partial).reads(none, none, 900), ""},
		"a rewind behind a partial read": {joined().reads(900).with(partial).reads(none, 4), "rewind 900>4"},
		"a deletion":                     {joined().reads(900, none, none), "deleted 900>none"},
		"expiry":                         {joined().reads(900).with(func(s *script) { s.expires = s.now }).reads(none), "expired 900>none"},
		"back, forward and first at once": {
			simple().read(1000, 2000, 3000, 4000, none, none).read(2500, 2500, 2500, 2500, 2500, 2500),
			"rewind 1,000>2,500 2,000>2,500 3,000>2,500 4,000>2,500 none>2,500 none>2,500",
		},
		"progress beside a rewind": {joined().runs().read(100, 900).read(110, 20), "rewind 900>20"},
		"the tool, just after the last member left": {
			joined().runs().with(epoch(3)).read(100, 900).stops().with(epoch(offsets.NoEpoch)).read(500, 500), "rewind 100>500 900>500",
		},
	}.check(t)
}

func TestOurPlansMakeNoEvent(t *testing.T) {
	eventCases{
		"a move":                    {joined().reads(900).plan(900, 5, verified, 2).reads(5, 5), ""},
		"during a read":             {joined().reads(900).plan(900, 5, verified, 12).reads(900, 5, 5), ""},
		"then a restart":            {joined().reads(900).plan(900, 5, verified, 2).restart(time.Minute).reads(5), ""},
		"and its undo":              {joined().reads(900).plan(900, 5, verified, 2).plan(5, 900, verified, 3).reads(900), ""},
		"then progress":             {joined().reads(900).plan(900, 5, verified, 2).runs().reads(950), ""},
		"a deletion":                {joined().reads(900).plan(900, none, verified, 2).reads(none), ""},
		"a write that lands late":   {joined().reads(900).plan(900, 5, reset.NoAnswer, 2).reads(900, 900, 5), ""},
		"followed, with no members": {simple().reads(1, 2, 3, 900).plan(900, 5, verified, 2).reads(5, 400, 910).stays(910, 20), ""},
	}.check(t)
}

func TestMovesAroundOurPlansAreTold(t *testing.T) {
	eventCases{
		"a rewind just before":  {joined().reads(900).plan(40, 700, verified, 2).reads(700), "rewind 900>40"},
		"our rewind, ignored":   {simple().reads(1, 2, 3, 900).plan(900, 5, verified, 2).reads(5, 910), "overwritten 5>910"},
		"our move, put back":    {joined().reads(900).plan(900, 5, verified, 2).reads(5, 900), "overwritten 5>900"},
		"our skip, soon undone": {joined().reads(10).plan(10, 11, reset.MovedOn, 2).reads(10), "overwritten 11>10"},
	}.check(t)
}

func TestAnAnswerThatMayBeOldIsDoubtedAndChangesNothing(t *testing.T) {
	lenient := func(on bool) func(*script) { return func(s *script) { s.lenient = on } }
	s := joined().reads(900).plan(900, 5, verified, 2).with(lenient(true)).reads(5, 900, 900, 5)
	if s.told() != "" || s.suspects != 2 {
		t.Fatalf("%d doubts, and the events %q", s.suspects, s.told())
	}
	s.reads(3).with(lenient(false)).reads(3)
	if s.told() != "overwritten 5>3" {
		t.Fatalf("once it is confirmed: %q", s.told())
	}
}

func TestQuietIsAFewOfTheUsualGaps(t *testing.T) {
	for name, c := range map[string]struct {
		script *script
		want   time.Duration
	}{
		"steady commits":                   {simple().reads(1, 2, 3, 4), 30 * time.Second},
		"a commit every third read":        {simple().reads(1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4), 90 * time.Second},
		"still for three of its gaps":      {simple().reads(1, 2, 3, 4, 4, 4, 4), 0},
		"one outside move":                 {simple().reads(1, 1, 9, 9), 0},
		"rewinds":                          {simple().reads(9, 8, 7, 6, 5), 0},
		"a member's last commit, and more": {joined().runs().reads(1, 2, 3).stops().reads(4, 5), 0},
	} {
		if got := c.script.groupState().QuietPeriod; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAnExpectedCommitterRunsUntilItHasBeenStill(t *testing.T) {
	s := simple()
	s.state = s.state.WithMemberless("c", []string{"g"}, 25*time.Second, s.now)
	if s.reads(1, 1, 2, 2, 2).groupState().QuietPeriod == 0 || s.reads(2).groupState().QuietPeriod != 0 || s.told() != "" {
		t.Fatalf("its quiet is %s, with the events %q", s.groupState().QuietPeriod, s.told())
	}
}

func TestOurMovesNeverLookLikeAConsumerOrAnOutsider(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, at := newScript(rapid.SampledFrom([]string{"", "consumer"}).Draw(t, "protocol")).reads(100), int64(100)
		for _, step := range rapid.SliceOfN(rapid.Int64Range(-50, 200), 1, 10).Draw(t, "steps") {
			to := max(at+step, 0)
			// A plan of 12 seconds overlaps a read, which may or may not show its write.
			seconds := rapid.SampledFrom([]int{2, 12}).Draw(t, "seconds")
			s.plan(at, to, verified, seconds)
			if seconds == 12 {
				s.reads(rapid.SampledFrom([]int64{at, to}).Draw(t, "seen meanwhile"))
			}
			s.stays(to, rapid.IntRange(1, 13).Draw(t, "reads"))
			at = to
			if a := s.groupState(); a.QuietPeriod > 0 || a.Memberless || s.told() != "" || len(s.state.Held()) > 0 {
				t.Fatalf("%+v, with the events %q", a, s.told())
			}
		}
	})
}

func TestOvertaken(t *testing.T) {
	for name, c := range map[string]struct {
		after func(*script) *script // the preview, at 100
		want  string
	}{
		"progress":               {func(s *script) *script { return s.runs().reads(900) }, ""},
		"a jump":                 {func(s *script) *script { return s.reads(900) }, "Something else moved g on t/0"},
		"a jump and its undoing": {func(s *script) *script { return s.reads(100, 900, 100) }, "Something else moved g on t/0"},
		"another partition":      {func(s *script) *script { return s.read(100, 5).read(100, 2) }, ""},
		"another plan":           {func(s *script) *script { return s.plan(100, 900, verified, 2).reads(900) }, "Plan 1 moved g on t/0"},
		"a plan that failed":     {func(s *script) *script { return s.plan(100, 900, reset.Refused, 2).reads(100) }, ""},
		"a move that it showed":  {func(s *script) *script { return s.reads(100) }, ""},
	} {
		s := simple().reads(100)
		if name == "a move that it showed" {
			s = simple().reads(300)
		}
		plan := &reset.Plan{ID: 7, PreviewedAt: s.now.Add(time.Second / 2)}
		c.after(s)
		got := Conflict(plan, []reset.Move{MoveOf("g", new(logOf(0)), commit(100), commit(50))}, s.writes, s.groupState().Recent())
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
