package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
)

func TestAPartialPlanShowsWhatWasNotWrittenAndCanBeFinished(t *testing.T) {
	w, m := twoTeams(t)
	w.Fake.Fault(commitFault(kfake.Fault{Topic: "payroll", Err: kerr.TopicAuthorizationFailed, Count: 1}))
	m.fails("reset --group billing-1 --all-topics --to-offset 1 --execute", "partial")
	Contains(t, m.said, "tidemark plans finish 1 --cluster default")

	refused := decode[api.Plan](t, m.run("plans", "show", "1", "--json")).Moves[1]
	Equal(t, "its target, and no more", *refused.To == 1 && refused.After == nil && refused.Change == nil, true)
	Contains(t, m.run("audit", "--csv"), ",orders,0,4,1,verified,,1,127.0.0.1,,\n", ",payroll,0,4,,refused,")
	b := signedIn(t, m.site)
	entry := decode[[]api.Entry](t, m.run("audit", "--json", "--group", "billing-1"))[0]
	for _, page := range []string{"/audit/" + human.ID(entry.ID), "/plans/1"} {
		b.Open(m.base + page)
		Contains(t, squeezed(b.Text()), "orders/0 4 1 −3 verified", "payroll/0 4 – – refused its target was 1")
	}
	b.Shoot("partial")
	b.Press("Finish the rest")
	b.Press("Apply now")
	Contains(t, b.Text(), "Finish plan 1", "1 partition: 1 verified")
	w.expectCommits("billing-1", "payroll", "0:1")
	m.fails("plans finish 2", "Only a partial plan")
}

func TestAnUndonePlanSaysSoAndOffersNoUndo(t *testing.T) {
	w, m := twoTeams(t)
	w.move(request(reset.ToEarliest{}, "billing-1"))
	m.run("plans", "undo", "1", "--topic", "orders", "--execute")
	Contains(t, m.get("/plans/1"), "Undo…")
	m.run("plans", "undo", "1", "--include-moved", "--execute")
	Contains(t, m.get("/plans/1"), "has undone it since")
	lacks(t, m.get("/plans/1"), "Undo…", "start the consumers")
}

func TestARejectionKeepsItsRemarkAndAnOverrideIsNoApproval(t *testing.T) {
	w := fakeWorld(t)
	w.restart(func(c *cluster.Config) { c.SecondApprover = true })
	group, admin := w.Group(w.Topic(1, 10), 5), w.terminal()
	second := admin.invite("second", access.Grant{Role: access.Operator})
	for range 2 {
		admin.run("reset", "--group", group, "--all-topics", "--to-earliest", "--execute", "--no-wait")
	}
	Contains(t, second.post("/plans/1", http.StatusOK, "do", "cancel", "reason", "wrong group"), "Remark: wrong group")
	Contains(t, admin.run("audit", "--actor", "second"), "wrong group")
	page := admin.post("/plans/2", http.StatusOK, "do", "override", "reason", "nobody is awake")
	Contains(t, page, "with no second approver")
	lacks(t, page, "approved by")
}

func TestAMovePastAnOpenTransactionSaysSo(t *testing.T) {
	w := apacheWorld(t)
	topic := w.Topic(1, 10)
	group, producer := w.Group(topic, 5), w.NewClient(kgo.TransactionalID(Name("txn")))
	Check(t, producer.BeginTransaction())
	Check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr())
	Contains(t, strings.Join(w.preview(request(reset.ToLatest{}, group)).Notes, " "), "open transaction, on "+topic+"/0 from offset 10")
	lacks(t, strings.Join(w.preview(request(reset.ToOffset{Offset: 10}, group)).Notes, " "), "transaction")
}

func TestNegativeCommitsAreShownAndMovedAsKafkasToolDoes(t *testing.T) {
	w := apacheWorld(t)
	topic := w.Topic(4, 10)
	group := w.Group(topic, 4, -1, -2, -1001)
	g := decode[api.Group](t, w.terminal().run("groups", "describe", group, "--json"))
	Equal(t, "its partitions, and whether its lag is complete", fmt.Sprint(
		len(g.Partitions), g.Complete, g.Partitions[3].NegativeCommit,
	), "4 false true")
	tool := KafkaTool(t, "--reset-offsets", "--group", group, "--all-topics", "--to-earliest", "--dry-run", "--export")
	Equal(t, "the rows of Kafka's tool", strings.Count(tool, topic), len(w.moves(w.move(request(reset.ToEarliest{}, group)))))
	w.expectCommits(group, topic, "0:0 1:0 2:0 3:0")
}

func TestImportDropsAndCreatesNothingUnasked(t *testing.T) {
	w, m := twoTeams(t)
	Contains(t, m.upload("billing-1,orders,0,1\nsecret-1,orders,0,2\n", "billing-1", http.StatusOK), "2 offsets of 2 groups")
	Contains(t, m.upload("orders,0,2,990\norders,1,3,100\n", "billing-1", http.StatusUnprocessableEntity), "no comma in the offset")

	saved := m.run("snapshots", "export", human.ID(w.snapshot("billing-1").ID))
	m.stdin = strings.ReplaceAll(saved, "billing-1", "biling-1")
	m.fails("reset --all-groups --from-file - --execute", "no such group", "--create-group")
	w.deleteGroup("billing-1")
	m.stdin = saved
	m.run("reset", "--all-groups", "--from-file", "-", "--execute")
	w.expectCommits("billing-1", "orders", "0:4")
}

func TestRecordsWithOddTimestampsAreShownAndNamed(t *testing.T) {
	w := apacheWorld(t)
	topic, micros := Name("topic"), time.Now().UnixMicro()
	anyTime := map[string]*string{"message.timestamp.after.max.ms": new("9223372036854775807")}
	if KafkaBefore("4.0") { // where that is the default
		anyTime = nil
	}
	w.CreateTopic(topic, 2, 1, anyTime)
	w.Produce(topic, 2, 0, 1)
	w.ProduceStamped(topic, 0, micros)
	w.ProduceStamped(topic, 1, -1)
	group, m := w.Group(topic, 0, 0), w.terminal()

	Contains(t, m.run("records", topic), fmt.Sprintf("0\t1\t%d\t", micros), "1\t1\t-\t")
	odd := fmt.Sprintf(`timestamp":null,"timestamp_ms":%d`, micros)
	Contains(t, m.call("GET /records?topic="+topic, "", http.StatusOK), odd, `"timestamp":null,"timestamp_ms":null`)
	Contains(t, m.call("GET /records/search?q=stamped&topic="+topic, "", http.StatusOK), odd)
	Contains(t, m.get("/log.jsonl?q=stamped&offset=0&topic="+topic), odd)
	Contains(t, m.call("GET /batches?partition=0&topic="+topic, "", http.StatusOK), fmt.Sprintf(
		`"max_timestamp":null,"max_timestamp_ms":%d`, micros,
	))
	Contains(t, m.get("/log?offset=0&topic="+topic), fmt.Sprint(micros, " (no date)"), "no timestamp")
	plan := fmt.Sprintf(`{"strategy":"duration","duration":"1m","groups":[%q],"all_topics":true}`, group)
	Contains(
		t, m.call("POST /plans?first_records=true", plan, http.StatusOK), odd,
		"perhaps in microseconds, on "+topic+"/0", "no timestamp, on "+topic+"/1",
	)
}
