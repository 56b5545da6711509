package records

import (
	"context"

	"tidemark/internal/backend"
	"tidemark/internal/serde"
	"tidemark/offsets/format"
)

// decoderFor returns the decoder for a reading of some topics. For a raw one it is nil.
func (s Service) decoderFor(ctx context.Context, raw bool, topics ...string) (*serde.Decoder, error) {
	if raw {
		return nil, nil
	}
	switch known := len(topics) == 1 && topics[0] == s.formats.Topic; {
	case known && s.formats.IsAuto():
		return s.cluster.Decoder, nil
	case known:
		return decoderWith(ctx, s.cluster, s.formats)
	}
	return decoderOf(ctx, s.cluster, topics)
}

// decoderOf returns a decoder that knows the formats which are chosen for some topics at this moment, in any process.
func decoderOf(ctx context.Context, cluster *backend.Cluster, topics []string) (*serde.Decoder, error) {
	if len(topics) == 0 {
		return cluster.Decoder, nil
	}
	choices, err := cluster.Store.Formats(ctx, cluster.Name, topics)
	if err != nil {
		return nil, err
	}
	return decoderWith(ctx, cluster, choices...)
}

func decoderWith(ctx context.Context, cluster *backend.Cluster, choices ...format.Choice) (*serde.Decoder, error) {
	decoder := cluster.Decoder
	for _, choice := range choices {
		descriptors, err := descriptorsOf(ctx, cluster, choice)
		if err != nil {
			return nil, err
		}
		if decoder, err = decoder.With(choice, descriptors); err != nil {
			return nil, err
		}
	}
	return decoder, nil
}

// descriptorsOf returns a choice's descriptor file, compiled. It is nil if there is none.
func descriptorsOf(ctx context.Context, cluster *backend.Cluster, choice format.Choice) (_ *serde.Descriptors, err error) {
	file := choice.Descriptor
	if cached, found := cluster.Descriptors.Get(file.SHA256); found || file.SHA256 == "" {
		return cached, nil
	}
	if file.Content == nil {
		if file.Content, err = cluster.Store.DescriptorContent(ctx, cluster.Name, choice); err != nil {
			return nil, err
		}
	}
	descriptors, err := serde.ParseDescriptors(ctx, file.Content)
	if err == nil {
		cluster.Descriptors.Add(file.SHA256, descriptors)
	}
	return descriptors, err
}
