package handlers

import (
	"context"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/internal/human"
	"tidemark/internal/topics"
	"tidemark/offsets"
	"tidemark/offsets/overview"
)

func wireTopic(t *overview.Topic) api.Topic {
	topic := api.Topic{
		Name: t.Name, ID: t.ID, Internal: t.Internal, PartitionCount: len(t.Logs), Replicas: t.Replicas(),
		Offsets: t.Size().Pointer(), WriteRate: t.Rate.Pointer(),
		Cleanup: nonZero(t.Settings.Cleanup), RetentionSeconds: seconds(t.Settings.Retention),
		RetentionBytes: t.Settings.RetentionBytes.Pointer(),
		Groups:         each(t.Readers, func(g *overview.Group) string { return g.Name }), Problem: human.Error(t.Err),
		HiddenGroups: t.HiddenReaders, DiskBytes: t.Disk.Bytes.Pointer(), DiskProblem: human.Error(t.Disk.Err),
	}
	if use := t.Streams; use.Kind != "" {
		topic.Streams = &api.StreamsUse{Application: use.Application, Kind: string(use.Kind)}
	}
	topic.Offline, topic.Shrunk = t.CountUnhealthy()
	return topic
}

func (s *server) apiTopics(ctx context.Context, svc *cluster.Services, in *struct {
	Window
	Search   string `query:"q"`
	Internal bool   `query:"internal"`
	Unread   bool   `query:"unread" doc:"Only topics that no group reads. It implies sizes."`
	Sizes    bool   `query:"sizes" doc:"Add the sizes on disk, and put the largest first."`
}) (*reply[api.Topics], error) {
	if _, err := svc.Groups().LoadedView(); err != nil {
		return nil, err
	}
	list := svc.Topics().List(ctx, topics.Query{
		Search: in.Search, Internal: in.Internal, Skip: in.Skip, Limit: in.Limit,
		Unread: in.Unread, Sizes: in.Sizes,
	})
	return &reply[api.Topics]{api.Topics{Items: each(list.Topics, wireTopic), Total: list.Total, UnknownReaders: list.UnknownReaders}}, nil
}

func wireCut(cut *offsets.RetentionCut) *api.RetentionCut {
	if cut == nil {
		return nil
	}
	return &api.RetentionCut{
		RetentionSeconds: cut.Retention.Seconds(), Before: cut.Before.UTC(), Detail: cut.Sentence(), Deleted: cut.Deleted,
		Losses:     each(cut.Losses, func(loss offsets.GroupLoss) api.GroupLoss { return api.GroupLoss(loss) }),
		SafeGroups: cut.Safe, Problems: append([]string{}, cut.Problems...),
	}
}

// ByName names a topic.
type ByName struct {
	Name string `query:"name" required:"true"`
}

func (s *server) apiTopic(ctx context.Context, svc *cluster.Services, in *struct {
	ByName
	Retention string `query:"retention" doc:"Tell who would lose records if the topic kept them only this long, like 24h."`
}) (*reply[api.Topic], error) {
	t, err := svc.Topics().Get(ctx, in.Name)
	if err != nil {
		return nil, err
	}
	cut, err := retentionCut(ctx, svc, t, in.Retention)
	if err != nil {
		return nil, err
	}
	topic := wireTopic(t)
	topic.RetentionCut = wireCut(cut)
	for i, p := range t.Placements {
		topic.Partitions = append(topic.Partitions, api.TopicPartition{
			Partition: int32(i), Leader: p.Leader.Pointer(), Replicas: p.Replicas,
			InSync: append([]int32{}, p.ISR...), Offline: append([]int32{}, p.Offline...),
			LogStart: t.Logs[i].Start().Pointer(), LogEnd: t.Logs[i].End().Pointer(), WriteRate: t.Rates[i].Pointer(),
		})
	}
	return &reply[api.Topic]{topic}, nil
}

func (s *server) apiCreateTopic(ctx context.Context, svc *cluster.Services, in *struct{ Body api.NewTopic }) (*struct{}, error) {
	return &struct{}{}, svc.Topics().Create(ctx, topics.Spec(in.Body))
}

func (s *server) apiDeleteTopic(ctx context.Context, svc *cluster.Services, in *struct {
	ByName
	Confirm string `query:"confirm" required:"true" doc:"The name again."`
}) (*struct{}, error) {
	return &struct{}{}, svc.Topics().Delete(ctx, in.Name, in.Confirm)
}
