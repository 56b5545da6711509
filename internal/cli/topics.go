package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/api"
	"tidemark/internal/human"
	"tidemark/offsets/overview"
)

type topicsCommand struct {
	List     topicsListCommand     `cmd:"" help:"List topics, those in trouble first."`
	Describe topicsDescribeCommand `cmd:"" help:"Show each partition of a topic."`
	Batches  topicsBatchesCommand  `cmd:"" help:"Show how a partition's records are stored."`
	Create   topicsCreateCommand   `cmd:"" help:"Create a topic, on a sandbox."`
	Delete   topicsDeleteCommand   `cmd:"" help:"Delete a topic, on a sandbox."`
	Produce  topicsProduceCommand  `cmd:"" help:"Write one record, on a sandbox."`
}

func (*topicsCommand) Help() string {
	return examples(
		"tidemark topics list --unread", "tidemark topics describe orders --retention 24h",
		"tidemark topics describe orders", "tidemark topics batches orders --partition 3 --offset 1200",
		"tidemark topics produce scratch --key k --value v --acks 1",
	)
}

type topicsListCommand struct {
	Connection
	Search   string `help:"Only topics whose name holds these words."`
	Internal bool   `help:"Include internal topics."`
	Unread   bool   `help:"Only topics that no group reads, with their sizes."`
	Sizes    bool   `help:"Add each topic's size on disk, and put the largest first."`
}

func (c *topicsListCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	var unknownReaders []string
	topics, err := allOf(func(q url.Values) ([]api.Topic, int, error) {
		q["q"], q["internal"] = []string{c.Search}, []string{strconv.FormatBool(c.Internal)}
		q["unread"], q["sizes"] = []string{strconv.FormatBool(c.Unread)}, []string{strconv.FormatBool(c.Sizes)}
		page, err := fetch[api.Topics](ctx, s, "Listing", api.Get("/topics", q))
		if err != nil {
			return nil, 0, err
		}
		unknownReaders = page.UnknownReaders
		return page.Items, page.Total, nil
	})
	if err != nil {
		return err
	}
	if c.Unread {
		s.say("%s", overview.UnseenReaders)
	}
	if len(unknownReaders) > 0 {
		s.say("Some may be read all the same: %s.", strings.Join(unknownReaders, "; "))
	}
	if i := slices.IndexFunc(topics, func(t api.Topic) bool { return t.DiskProblem != "" }); i >= 0 {
		s.say("Some sizes are unknown, such as that of %s: %s.", topics[i].Name, topics[i].DiskProblem)
	}
	header, measured := "TOPIC PARTITIONS REPLICAS OFFLINE SHRUNK OFFSETS CLEANUP GROUPS", c.Unread || c.Sizes
	if measured {
		header += " DISK-BYTES"
	}
	return show(s, topics, topics, header, func(t api.Topic) []string {
		cells := []string{
			t.Name, decimal(t.PartitionCount), decimal(t.Replicas), decimal(t.Offline), decimal(t.Shrunk),
			optional(t.Offsets), *cmp.Or(t.Cleanup, new("")), readersOf(t),
		}
		if measured {
			return append(cells, optional(t.DiskBytes))
		}
		return cells
	})
}

func readersOf(t api.Topic) string {
	if t.Streams != nil && len(t.Groups) == 0 {
		t.Groups = []string{t.Streams.Application + " (" + t.Streams.Kind + ")"}
	}
	if t.HiddenGroups {
		return strings.TrimSpace(human.List(t.Groups, len(t.Groups)) + " (hidden)")
	}
	return human.List(t.Groups, len(t.Groups))
}

type topicsDescribeCommand struct {
	Connection
	Topic     string  `arg:""`
	Retention *string `placeholder:"D" help:"Show who would lose records if the topic kept them only this long. It changes nothing."`
}

func (c *topicsDescribeCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	retention, err := given("--retention", c.Retention)
	if err != nil {
		return err
	}
	topic, err := fetch[api.Topic](ctx, s, "Reading", api.Get("/topic", query("name", c.Topic, "retention", retention)))
	if err != nil {
		return err
	}
	if use := topic.Streams; use != nil && !c.JSON {
		s.say("It is a %s topic of the Streams application %s.", use.Kind, use.Application)
	}
	if topic.RetentionCut != nil {
		return s.showRetentionCut(topic)
	}
	brokers := func(ids ...int32) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ",") }
	return show(s, topic, topic.Partitions, "PARTITION LEADER REPLICAS IN-SYNC LOG-START LOG-END", func(p api.TopicPartition) []string {
		leader := ""
		if p.Leader != nil {
			leader = brokers(*p.Leader)
		}
		return []string{
			decimal(p.Partition), leader, brokers(p.Replicas...), brokers(p.InSync...), optional(p.LogStart), optional(p.LogEnd),
		}
	})
}

func (s *session) showRetentionCut(topic *api.Topic) error {
	cut := topic.RetentionCut
	s.say("%s", cut.Detail)
	if len(cut.Problems) > 0 {
		s.say("That may not be all: %s.", human.List(cut.Problems, len(cut.Problems)))
	}
	return show(s, topic, cut.Losses, "GROUP RUNNING LOST PARTITIONS UNCOMMITTED", func(loss api.GroupLoss) []string {
		running := strconv.FormatBool(loss.Running)
		return []string{loss.Group, running, decimal(loss.Lost), decimal(loss.Partitions), decimal(loss.Uncommitted)}
	})
}

type topicsBatchesCommand struct {
	Connection
	Topic     string `arg:""`
	Partition string `required:"" placeholder:"N"`
	Offset    string `placeholder:"N" help:"Where to start (default: the log start)."`
	Backward  bool   `help:"Show the batches before the offset, or else the partition's last."`
	Limit     int    `default:"100" help:"How many batches, up to 1000."`
}

func (c *topicsBatchesCommand) Run(ctx context.Context, console Console) error {
	s := c.open(console)
	page, err := fetch[api.Batches](ctx, s, "Reading", api.Get("/batches", query(
		"topic", c.Topic, "partition", c.Partition, "offset", c.Offset, "limit", decimal(c.Limit),
		"backward", strconv.FormatBool(c.Backward),
	)))
	if err != nil {
		return err
	}
	if c.Backward && page.From > page.LogStart {
		defer s.say("There are more before --offset %d.", page.From)
	} else if !c.Backward && page.Next < page.LogEnd {
		defer s.say("There are more from --offset %d on.", page.Next)
	}
	return show(
		s, page.Items, page.Items,
		"FIRST LAST COUNT CODEC MAX-TIMESTAMP PRODUCER EPOCH SEQUENCE LEADER-EPOCH TRANSACTION", func(b api.Batch) []string {
			return []string{
				decimal(b.First), decimal(b.Last), decimal(b.Count), b.Codec,
				api.Stamp{Timestamp: b.MaxTime, Millis: b.MaxMillis}.Format(time.RFC3339Nano),
				decimal(b.ProducerID), decimal(int(b.ProducerEpoch)), decimal(b.FirstSequence),
				decimal(b.LeaderEpoch), cmp.Or(b.Marker, b.Transaction),
			}
		},
	)
}

type topicsCreateCommand struct {
	Connection
	Topic      string `arg:""`
	Partitions int64  `placeholder:"N" help:"The brokers' default, if not given."`
	Replicas   int64  `placeholder:"N"`
}

func (c *topicsCreateCommand) Run(ctx context.Context, console Console) error {
	return c.open(console).send(ctx, api.Post("/topics", nil, api.NewTopic{Name: c.Topic, Partitions: c.Partitions, Replicas: c.Replicas}))
}

type topicsDeleteCommand struct {
	Connection
	Topic   string `arg:""`
	Confirm string `required:"" placeholder:"TOPIC" help:"Its name again."`
}

func (c *topicsDeleteCommand) Run(ctx context.Context, console Console) error {
	return c.open(console).send(ctx, api.Call{
		Method: http.MethodDelete, Path: "/topic", Query: query("name", c.Topic, "confirm", c.Confirm),
	})
}

type topicsProduceCommand struct {
	Connection
	Topic     string   `arg:""`
	Partition int32    `placeholder:"N"`
	Key       *string  `help:"Null, if not given."`
	Value     *string  `help:"Null, if not given."`
	Header    []string `sep:"none" placeholder:"NAME=VALUE" help:"May be repeated."`
	Acks      string   `default:"all" enum:"0,1,all" help:"One of ${enum}."`
}

func (c *topicsProduceCommand) Run(ctx context.Context, console Console) error {
	s, record := c.open(console), api.NewRecord{Topic: c.Topic, Partition: c.Partition, Key: c.Key, Value: c.Value, Acks: c.Acks}
	for _, header := range c.Header {
		name, value, _ := strings.Cut(header, "=")
		record.Headers = append(record.Headers, api.NewHeader{Key: name, Value: value})
	}
	produced, err := fetch[api.Produced](ctx, s, "Producing", api.Post("/records", nil, record))
	if err != nil {
		return err
	}
	return show(s, produced, []api.Produced{*produced}, "PARTITION OFFSET", func(p api.Produced) []string {
		return []string{decimal(p.Partition), optional(p.Offset)}
	})
}
