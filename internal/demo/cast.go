package demo

import (
	"fmt"
	"time"
)

// past is how far back the topics are filled.
const past = 3 * time.Hour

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
	return topic{name: "orders", partitions: 6, every: 2 * time.Second, keeps: 12 * time.Hour, value: func(id int64) string {
		return fmt.Sprintf(`{"order":"A-%d","customer":"C-%04d","items":%d,"total":%d.%02d,"currency":"EUR"}`, 80000+id, id*37%9000, 1+id%5, 5+id*13%240, id*7%100)
	}}
}

func products() topic {
	return topic{name: "product-updates", partitions: 4, every: time.Second, keeps: 12 * time.Hour, value: func(id int64) string {
		return fmt.Sprintf(`{"sku":"SKU-%05d","stock":%d}`, id*131%40000, id*17%300)
	}}
}

func payments() topic {
	return topic{name: "payments", partitions: 3, every: 3 * time.Second, keeps: 12 * time.Hour, transactional: true, value: func(id int64) string {
		return fmt.Sprintf(`{"payment":"P-%d","amount":%d.%02d,"method":%q}`, 50000+id, 5+id*13%240, id*7%100, []string{"card", "transfer", "wallet"}[id*7%11%3])
	}}
}

func clicks() topic {
	return topic{name: "clicks", partitions: 3, every: time.Second, keeps: time.Hour, value: func(id int64) string {
		return fmt.Sprintf(`{"visitor":"V-%05d","path":"/products/SKU-%05d"}`, id*53%20000, id*131%40000)
	}}
}

func topics() []topic { return []topic{orders(), products(), payments(), clicks()} }

// group is a consumer group with a way of behaving.
type group struct {
	name     string
	topic    topic
	members  int
	behind   time.Duration // when the demo starts
	takes    time.Duration // to handle a record
	stopped  bool
	validate bool // it stops at a record that is not JSON, and tries that one for ever
}

func groups() []group {
	return []group{
		{name: "email-sender", topic: orders(), members: 3},
		{name: "search-indexer", topic: products(), members: 2, behind: 12 * time.Minute, takes: 800 * time.Millisecond},
		{name: "billing-invoices", topic: orders(), members: 3, validate: true},
		{name: "nightly-report", topic: orders(), members: 1, behind: 150 * time.Minute, stopped: true},
		{name: "ledger", topic: payments(), members: 4},
		{name: "warehouse-export", topic: clicks(), members: 1, behind: 2 * time.Hour, stopped: true},
	}
}

func (g group) startsAt(partition int32) int64 {
	if g.validate && partition == badPartition {
		return g.topic.filledTo(badAge)
	}
	return g.topic.filledTo(g.behind)
}
