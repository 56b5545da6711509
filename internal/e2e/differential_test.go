package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	. "tidemark/internal/testenv"
)

// edges is topics whose logs have every kind of edge, and a source of cases on them.
type edges struct {
	*world
	rand   *rand.Rand
	topics []string
}

const edgePartitions = 4

func newEdges(w *world, seed uint64) *edges {
	plain, odd := w.Topic(edgePartitions, 40), w.Topic(edgePartitions, 0)
	w.Trim(plain, 1, 15)
	w.Trim(plain, 2, 40) // nothing is left
	// On the odd topic, partition 0 is empty, 1 has timestamps out of order, 2 has ties, and 3 has transactions.
	transactions := w.NewClient(kgo.TransactionalID(Name("txn")))
	for n := range 12 {
		Check(w.t, w.Client.ProduceSync(w.t.Context(),
			&kgo.Record{Topic: odd, Partition: 1, Timestamp: w.TimeOf(n * 17 % 40)},
			&kgo.Record{Topic: odd, Partition: 2, Timestamp: w.TimeOf(n / 4 * 10)}).FirstErr())
		if n%4 == 0 {
			Check(w.t, transactions.BeginTransaction())
			Check(w.t, transactions.ProduceSync(w.t.Context(), &kgo.Record{Topic: odd, Partition: 3, Timestamp: w.TimeOf(n)}).FirstErr())
			Check(w.t, transactions.EndTransaction(w.t.Context(), n != 4))
		}
	}
	Eventually(w.t, "the last marker", func() bool {
		ends, _ := w.Admin.ListEndOffsets(w.t.Context(), odd)
		return ends[odd][3].Offset == 6
	})
	return &edges{w, rand.New(rand.NewPCG(seed, 0)), []string{plain, odd}}
}

func oneOf[T any](e *edges, choices ...T) T { return choices[e.rand.IntN(len(choices))] }

func (e *edges) offset() int64 {
	return oneOf[int64](e, 0, 1, 5, 6, 7, 12, 14, 15, 16, 39, 40, 41, 1000)
}

// commits draws a group's commits: some outside the log, and in one case of three some missing.
func (e *edges) commits() kadm.Offsets {
	var all kadm.Offsets
	gaps := e.rand.IntN(3) == 0
	for _, topic := range e.topics {
		for p := range int32(edgePartitions) {
			if !gaps || len(all) == 0 || e.rand.IntN(3) > 0 {
				all.AddOffset(topic, p, e.offset(), -1)
			}
		}
	}
	return all
}

func (e *edges) scope() []string {
	some := fmt.Sprintf("%s:%d,%d", oneOf(e, e.topics...), e.rand.IntN(2), 2+e.rand.IntN(2))
	return oneOf(e, []string{"--all-topics"}, []string{"--topic", oneOf(e, e.topics...)}, []string{
		"--topic", e.topics[0], "--topic", e.topics[1],
	}, []string{"--topic", some})
}

// target draws the n-th case's strategy.
func (e *edges) target(n int) []string {
	switch n % 8 {
	case 0:
		return []string{"--to-earliest"}
	case 1:
		return []string{"--to-latest"}
	case 2:
		return []string{"--to-current"}
	case 3:
		return []string{"--to-offset", fmt.Sprint(e.offset())}
	case 4:
		return []string{"--shift-by", fmt.Sprint(oneOf(e, -2000, -15, -1, 0, 1, 9, 2000))}
	case 5:
		at := e.TimeOf(oneOf(e, -60, 0, 10, 15, 20, 39, 40, 90000)).Add(oneOf(e, -time.Millisecond, 0, time.Millisecond))
		zone := oneOf(e, time.UTC, time.FixedZone("", 19800), time.FixedZone("", -8*3600))
		return []string{"--to-datetime", strings.TrimSuffix(at.In(zone).Format("2006-01-02T15:04:05.000Z07:00"), oneOf(e, "Z", "-"))}
	case 6: // the records are an hour old, and the markers new
		return []string{"--by-duration", oneOf(e, "PT0S", "PT30M", "PT2H", "P1DT1M")}
	}
	return []string{"--from-file"}
}

// held is what some groups have committed, without their names.
func (e *edges) held(groups []string) string {
	var all []string
	for _, group := range groups {
		all = append(all, e.Commits(group, e.topics[0]), e.Commits(group, e.topics[1]))
	}
	return strings.Join(all, " | ")
}

func (e *edges) file(content string) string { return fileOf(e.t, "offsets", content) }

func groupFlags(groups []string) (flags []string) {
	for _, group := range groups {
		flags = append(flags, "--group", group)
	}
	return flags
}

// TestResetAgreesWithKafkasOwnTool gives twin groups the same command line, one through each tool.
// The two deliberate differences that it meets must be refusals, and must agree once they are allowed.
func TestResetAgreesWithKafkasOwnTool(t *testing.T) {
	e := newEdges(apacheWorld(t), 1)
	e.restart(func(c *cluster.Config) { c.Interval = 10 * time.Second }) // the default, since nothing here waits for a timed read
	m, outcomes := e.terminal(), map[string]int{}
	cases := 96
	if Long() {
		cases = 240
	}
	for n := range cases {
		var ours, theirs []string
		isNew := n%8 != 4 && e.rand.IntN(12) == 0
		for range oneOf(e, 1, 1, 2) {
			ours, theirs = append(ours, Name("ours")), append(theirs, Name("theirs"))
			if commits := e.commits(); !isNew {
				Check(t, e.Admin.CommitAllOffsets(t.Context(), ours[len(ours)-1], commits))
				Check(t, e.Admin.CommitAllOffsets(t.Context(), theirs[len(theirs)-1], commits))
			}
		}
		before, flags, rows := e.held(ours), append(e.scope(), e.target(n)...), e.commits().Sorted()
		line := func(groups []string) []string {
			args := slices.Concat([]string{"--reset-offsets", "--execute"}, groupFlags(groups), flags)
			if n%8 != 7 {
				return args
			}
			var content string
			for _, group := range groups {
				for _, r := range rows {
					content += strings.TrimPrefix(fmt.Sprintf("%s,%s,%d,%d\n", group, r.Topic, r.Partition, r.At), oneGroup(groups))
				}
			}
			return slices.Concat(args[:2], groupFlags(groups), []string{"--from-file", e.file(content)})
		}
		said := KafkaTool(t, line(theirs)...)
		args, outcome := append([]string{"reset"}, line(ours)...), "same"
		_, err := m.try(args...)
		for range 2 {
			if allowance := regexp.MustCompile(`--allow-clamp|--create-group`).FindString(fmt.Sprint(err)); allowance != "" {
				Equal(t, "commits after a refusal", e.held(ours), before)
				args, outcome = append(args, allowance), allowance
				_, err = m.try(args...)
			}
		}
		want := e.held(theirs)
		if strings.Contains(said, "Error:") {
			want, outcome = before, "both refuse" // Kafka's tool may have moved the groups before the one that failed
		}
		if got := e.held(ours); got != want || (err != nil) != (outcome == "both refuse") && got+want != before+before {
			t.Fatalf("case %d: %q\nbefore:   %s\nTidemark: %s (%v)\nKafka:    %s\n%s", n, args, before, got, err, want, said)
		}
		outcomes[outcome]++
		e.DeleteUsedGroups()
	}
	t.Log(outcomes)
	Equal(t, "kinds of outcome", len(outcomes), 4)
}

// Not parallel: it previews every group on the shared brokers, before other tests have made theirs.
func TestAllGroupsAgreesWithKafkasOwnTool(t *testing.T) {
	e := newEdges(newWorld(t, Connect(t, SharedApache(t).Brokers)), 4)
	m := e.terminal()
	for range 3 {
		Check(t, e.Admin.CommitAllOffsets(t.Context(), Name("group"), e.commits()))
	}
	for n := range 7 {
		line := slices.Concat([]string{"--reset-offsets", "--all-groups", "--all-topics", "--dry-run", "--export"}, e.target(n))
		ours := m.run(append([]string{"reset", "--allow-clamp"}, line...)...)
		Equal(t, fmt.Sprint(line), exportedRows(t, ours), exportedRows(t, KafkaTool(t, line...)))
	}
}

// Kafka's tool takes a Streams application's internal topics for any other. Tidemark agrees only where they are named.
func TestOnlyKafkasOwnToolRewindsInternalTopicsUnasked(t *testing.T) {
	w := apacheWorld(t)
	input, group, m := w.Topic(1, 10), Name("streams"), w.terminal()
	internal := group + "-by-key-repartition"
	w.CreateTopic(internal, 1, 1, nil)
	w.Produce(internal, 1, 0, 10)
	w.Commit(group, input, 10)
	w.Commit(group, internal, 10)
	exports := func(scope ...string) (ours, theirs string) {
		line := append([]string{"--reset-offsets", "--group", group, "--to-earliest", "--dry-run", "--export"}, scope...)
		return exportedRows(t, m.run(append([]string{"reset"}, line...)...)), exportedRows(t, KafkaTool(t, line...))
	}
	unquoted := strings.NewReplacer(`"`, "").Replace // Kafka's tool quotes long names
	ours, theirs := exports("--all-topics")
	Equal(t, "our rows", ours, input+",0,0")
	Equal(t, "Kafka's rows", unquoted(theirs), internal+",0,0\n"+input+",0,0")
	ours, theirs = exports("--topic", input, "--topic", internal)
	Equal(t, "our rows where both are named", ours, unquoted(theirs))
}

func exportedRows(t *testing.T, export string) string {
	t.Helper()
	lines := regexp.MustCompile(`(?m)^\S+,\d+,\d+$`).FindAllString(export, -1)
	Equal(t, "there are rows", len(lines) > 0, true)
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// oneGroup is what a row of a file leaves out when there is just one group.
func oneGroup(groups []string) string {
	if len(groups) == 1 {
		return groups[0] + ","
	}
	return ""
}

func TestEachToolImportsTheOthersExport(t *testing.T) {
	e := newEdges(apacheWorld(t), 2)
	m := e.terminal()
	for _, groups := range [][]string{{Name("one")}, {Name(`a "b", c`), Name("=1+1")}} {
		flags := groupFlags(groups)
		move := func(target ...string) []string { return slices.Concat([]string{"--reset-offsets"}, flags, target) }
		for _, group := range groups {
			e.Commit(group, e.topics[0], 3, 20, 40, 7)
		}
		original := e.held(groups)
		snapshot := decode[api.Snapshot](t, m.run(append([]string{"snapshots", "take", "--json"}, flags...)...))
		ours := func(args ...string) string { return m.run(append([]string{"reset"}, args...)...) }
		theirs := func(args ...string) string { return KafkaTool(t, args...) }
		current := move("--all-topics", "--to-current", "--export", "--dry-run")
		for name, trip := range map[string]struct {
			file    string
			restore func(...string) string
		}{
			"our export":        {ours(current...), theirs},
			"our snapshot":      {m.run("snapshots", "export", fmt.Sprint(snapshot.ID), "--format", "csv"), theirs},
			"their export":      {theirs(current...), ours},
			"their --describe":  {theirs(append(flags, "--describe")...), ours},
			"the same, verbose": {theirs(append(flags, "--describe", "--verbose")...), ours},
			"their dry run":     {theirs(move("--all-topics", "--to-current", "--dry-run")...), ours},
		} {
			ours(move("--all-topics", "--to-earliest", "--execute")...)
			said := trip.restore(move("--execute", "--from-file", e.file(trip.file))...)
			Equal(t, "commits from "+name+":\n"+trip.file+said, e.held(groups), original)
		}
		warned := theirs(move("--all-topics", "--by-duration", "PT1M", "--export", "--dry-run")...)
		Contains(t, warned, "Warn:")
		ours(move("--execute", "--from-file", e.file(warned))...)
		e.expectCommits(groups[0], e.topics[0], "0:40 1:40 2:40 3:40")
	}
}

func TestDescribeAgreesWithKafkasOwnTool(t *testing.T) {
	e := newEdges(apacheWorld(t), 3)
	m := e.terminal()
	for n := range 10 {
		name := Name("group")
		Check(t, e.Admin.CommitAllOffsets(t.Context(), name, e.commits()))
		if n%3 == 0 {
			e.Member(name, e.topics...)
		}
		described := KafkaTool(t, "--describe", "--group", name)
		group := decode[api.Group](t, m.run("groups", "describe", name, "--json"))
		Equal(t, "rows", len(group.Partitions), strings.Count(described, "\n"+name+" "))
		for _, p := range group.Partitions {
			want := fmt.Sprintf("%s %d - %d - ", p.Topic, p.Partition, *p.LogEnd)
			if p.Committed != nil {
				// Outside the log, Kafka's lag is negative, or counts the records that are lost.
				lag := *p.Lag + *p.Lost - max(*p.Committed-*p.LogEnd, 0)
				want = fmt.Sprintf("%s %d %d %d %d ", p.Topic, p.Partition, *p.Committed, *p.LogEnd, lag)
			}
			Contains(t, squeezed(described), want+cmp.Or(p.Owner, "-"))
		}
	}
}
