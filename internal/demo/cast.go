package demo

import (
	"fmt"
	"slices"
	"time"

	"tidemark/offsets"
)

// past is how far back the topics are filled.
const past = 26 * time.Hour

// topic gets one record on each partition every so often.
type topic struct {
	name          string
	partitions    int32
	every         time.Duration
	keeps         time.Duration
	transactional bool
	value         func(id int64) string
}

// filledTo is the offset of the first record that is not older than some age, when the demo starts.
func (t topic) filledTo(age time.Duration) int64 { return int64((past - age) / t.every) }

// The one order that billing cannot read.
const (
	badPartition = 3
	badAge       = 14 * time.Minute
)

func orders() topic {
	return topic{name: "orders", partitions: 6, every: 4 * time.Second, keeps: 48 * time.Hour, value: func(id int64) string {
		return fmt.Sprintf(
			`{"order":"A-%d","customer":"C-%04d","items":%d,"total":%d.%02d,"currency":"EUR"}`,
			80000+id, id*37%9000, 1+id%5, 5+id*13%240, id*7%100,
		)
	}}
}

func products() topic {
	return topic{name: "product-updates", partitions: 4, every: 3 * time.Second, keeps: 48 * time.Hour, value: func(id int64) string {
		return fmt.Sprintf(`{"sku":"SKU-%05d","stock":%d}`, id*131%40000, id*17%300)
	}}
}

func payments() topic {
	return topic{
		name: "payments", partitions: 3, every: 6 * time.Second, keeps: 48 * time.Hour, transactional: true, value: func(id int64) string {
			return fmt.Sprintf(
				`{"payment":"P-%d","amount":%d.%02d,"method":%q}`, 50000+id, 5+id*13%240, id*7%100,
				[]string{"card", "transfer", "wallet"}[id*7%11%3],
			)
		},
	}
}

func clicks() topic {
	return topic{name: "clicks", partitions: 3, every: 5 * time.Second, keeps: time.Hour, value: func(id int64) string {
		return fmt.Sprintf(`{"visitor":"V-%05d","path":"/products/SKU-%05d"}`, id*53%20000, id*131%40000)
	}}
}

func topics() []topic { return []topic{orders(), products(), payments(), clicks()} }

// group is a consumer group with a way of behaving.
type group struct {
	name     string
	topic    topic
	members  int
	takes    time.Duration // to handle a record
	validate bool          // it stops at a record that is not JSON, and tries that one for ever
	share    bool          // it is a share group
	story    []scene       // oldest first, up to the demo's start
}

// scene is a stretch of a group's past, which ends some time ago with the group some way behind.
// A stopped group stands still throughout, so one that stood elsewhere before has been moved.
type scene struct {
	until, behind time.Duration
	state         string
}

func groups() []group {
	const h, m, runs, rests = time.Hour, time.Minute, offsets.Stable, offsets.Empty
	healthy := []scene{{state: runs}}
	return []group{
		{name: "email-sender", topic: orders(), members: 3, story: []scene{
			{11 * h, 0, runs}, {10 * h, h, rests}, {10*h - 10*m, 10 * m, rests}, {9*h + 40*m, 0, runs}, {0, 0, runs},
		}},
		{name: "search-indexer", topic: products(), members: 2, takes: 1875 * time.Millisecond, story: []scene{
			{15 * h, 0, runs}, {13 * h, 25 * m, runs}, {12 * h, 0, runs}, {h, 0, runs}, {0, 12 * m, runs},
		}},
		{name: "billing-invoices", topic: orders(), members: 3, validate: true, story: healthy},
		{name: "fraud-scoring", topic: payments(), members: 1, takes: 660 * time.Millisecond, story: []scene{
			{24 * m, 0, runs}, {22 * m, 2 * m, rests}, {20 * m, 2 * h, rests}, {0, 80 * m, runs},
		}},
		{name: "nightly-report", topic: orders(), members: 1, story: []scene{
			{3 * h, 22 * h, rests}, {150 * m, 0, runs}, {0, 150 * m, rests},
		}},
		{name: "ledger", topic: payments(), members: 4, story: healthy},
		{name: "email-receipts", topic: payments(), members: 5, share: true, story: healthy},
		{name: "warehouse-export", topic: clicks(), members: 1, story: []scene{{2 * h, 0, runs}, {0, 2 * h, rests}}},
	}
}

// vanished is a group that only history knows.
func vanished() group {
	return group{name: "legacy-reports", topic: orders(), story: []scene{
		{7 * time.Hour, 0, offsets.Stable}, {5 * time.Hour, 2 * time.Hour, offsets.Empty}, {state: offsets.Dead},
	}}
}

// at tells where the group stood on a partition some time before the demo's start, and in what state.
func (g group) at(ago time.Duration, partition int32) (commit int64, state string) {
	i := slices.IndexFunc(g.story, func(s scene) bool { return s.until <= ago })
	now := g.story[i]
	age := now.until + now.behind // of the record that it had reached by the scene's end
	if now.state == offsets.Stable && i == 0 {
		age = ago
	} else if now.state == offsets.Stable {
		before := g.story[i-1]
		age += time.Duration(float64(before.until+before.behind-age) * float64(ago-now.until) / float64(before.until-now.until))
	}
	if g.validate && partition == badPartition {
		age = max(age, badAge)
	}
	return g.topic.filledTo(age), now.state
}
