package health_test

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	. "tidemark/offsets/health"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const interval = 10 * time.Second

// partition is a simulated log with a group's commit on it.
type partition struct {
	written       []time.Time // of each offset; zero for a transaction marker
	start, commit int64
	openAt        offsets.Maybe[int64] // where an open transaction starts
	uncommitted   bool
	delivered     int32 // past the commit, in a share group
}

func (p *partition) end() int64 { return int64(len(p.written)) }

// trace is a simulated group, read as the monitor reads it.
type trace struct {
	now        time.Time
	elapsed    time.Duration
	state      string
	protocol   string
	partitions []*partition
	owners     []string // the id of each partition's owner; they share a client id and a host
	share      bool
	denied     bool // the logs cannot be fetched

	writes  []change.Write
	read    Read
	lookups map[offsets.Partition][]Lookup
	health  *Health
	seen    map[Status]bool
}

func newTrace(partitions int) *trace {
	tr := &trace{now: time.Unix(1_800_000_000, 0), state: offsets.Stable, protocol: "consumer", seen: map[Status]bool{}}
	tr.read.Changes, tr.read.Interval = &change.State{}, interval
	tr.read.Settings = offsets.Settings{
		OffsetsRetention: offsets.Some(7 * 24 * time.Hour),
		Topics:           map[string]offsets.TopicSettings{"t": {Cleanup: "delete", Retention: offsets.Some(24 * time.Hour)}},
	}
	for range partitions {
		tr.partitions = append(tr.partitions, &partition{})
	}
	return tr
}

// produced fills each log with a past of one record every so often.
func (tr *trace) produced(past, every time.Duration) *trace {
	for _, p := range tr.partitions {
		for ago := past; ago > 0; ago -= every {
			p.written = append(p.written, tr.now.Add(-ago))
		}
	}
	return tr
}

func (tr *trace) produce(p *partition, n int) {
	for i := range n {
		p.written = append(p.written, tr.now.Add(-interval*time.Duration(n-i)/time.Duration(n)))
	}
}

// run reads for a while. Before each read, step changes each partition.
func (tr *trace) run(length time.Duration, step func(id int, p *partition)) *trace {
	for end := tr.now.Add(length); tr.now.Before(end); {
		tr.now, tr.elapsed = tr.now.Add(interval), tr.elapsed+interval
		for id, p := range tr.partitions {
			step(id, p)
		}
		tr.observe()
	}
	return tr
}

func (tr *trace) observe() {
	topic := &offsets.Topic{Name: "t", ID: "id", Logs: make([]offsets.Log, len(tr.partitions))}
	g := &offsets.Group{Name: "g", Type: offsets.Classic, State: tr.state, Protocol: tr.protocol}
	if tr.share {
		g.Type = offsets.Share
	}
	for id, p := range tr.partitions {
		topic.Logs[id] = offsets.Log{Topic: "t", ID: int32(id), TopicID: "id", Watermarks: offsets.Some(
			offsets.Range{Start: p.start, End: p.end()},
		)}
		switch {
		case !p.uncommitted:
			g.Positions = append(g.Positions, offsets.Position{
				Log: &topic.Logs[id], Commit: offsets.Some(offsets.At(p.commit)), Delivered: p.delivered,
			})
		case tr.state == offsets.Stable: // it has an owner
			g.Positions = append(g.Positions, offsets.Position{Log: &topic.Logs[id]})
		}
	}
	tr.assign(g)
	tr.read.Topics = map[string]*offsets.Topic{"t": topic}
	tr.read.Changes, _ = tr.read.Changes.Next(&change.Read{
		From: tr.now, To: tr.now,
		ClusterState: &offsets.ClusterState{Groups: []offsets.Group{*g}, Topics: tr.read.Topics},
		AllGroups:    true, Interval: interval, Writes: tr.writes,
	})
	tr.read.Previous, tr.read.Began, tr.read.Ended = tr.read.Began, tr.now, tr.now
	tr.read.Timelines = tr.read.Timelines.Next(tr.read.Topics, tr.lookups, tr.now)
	tr.health = new(Observe(tr.health, g, &tr.read))
	if !tr.health.Abandoned {
		tr.seen[tr.health.Status] = true
	}

	tr.read.Probed, tr.lookups = map[Probe]ProbeResult{}, map[offsets.Partition][]Lookup{}
	urgent, others := tr.health.PendingProbes(100)
	for _, probe := range append(urgent, others...) {
		result := tr.partitions[probe.ID].first(probe.Offset, time.Time{})
		if tr.denied {
			result = ProbeResult{Failed: true}
		}
		tr.read.Probed[probe] = result
	}
	for _, undated := range tr.health.Undated(tr.read.Timelines) {
		for _, at := range LookupTimes(tr.now) {
			p := tr.partitions[undated.ID]
			found := p.first(p.start, at)
			tr.lookups[undated] = append(tr.lookups[undated], Lookup{
				at, offsets.TimeOffset{Offset: offsets.Maybe[int64]{Value: found.Offset, Known: found.Found}, Time: found.Time},
			})
		}
	}
}

func (tr *trace) assign(g *offsets.Group) {
	ids := slices.Compact(slices.Sorted(slices.Values(tr.owners)))
	for _, id := range ids {
		g.Members = append(g.Members, offsets.Member{ID: id, ClientID: "rdkafka", Host: "10.0.0.7", Topics: []string{"t"}})
	}
	for i, id := range tr.owners {
		owner := &g.Members[slices.Index(ids, id)]
		g.Positions[i].Owner, owner.Owns = owner, append(owner.Owns, g.Positions[i].Log.Partition)
	}
}

func (p *partition) first(from int64, since time.Time) ProbeResult {
	for offset := from; offset < p.end(); offset++ {
		if at := p.written[offset]; !at.IsZero() && !at.Before(since) {
			return ProbeResult{Found: true, Offset: offset, Time: at, InOpenTxn: p.openAt == offsets.Some(offset)}
		}
	}
	return ProbeResult{Offset: p.end()}
}

func (tr *trace) expect(t *testing.T, status Status, evidence string) {
	t.Helper()
	if tr.health.Status != status || !strings.Contains(tr.health.Reason, evidence) {
		t.Fatalf("got %s: %s\nwant %s: %s", tr.health.Status, tr.health.Reason, status, evidence)
	}
}

func (tr *trace) expectNoAlarm(t *testing.T) {
	t.Helper()
	for status := range tr.seen {
		if status.NeedsAttention() {
			t.Fatalf("the group was %s at some point", status)
		}
	}
}

// flowing writes and reads so many records between two reads.
func (tr *trace) flowing(writes, reads int) func(int, *partition) {
	return func(_ int, p *partition) {
		tr.produce(p, writes)
		p.commit = min(p.commit+int64(reads), p.end())
	}
}
