package records

import (
	"context"

	"tidemark/internal/serde"
)

// decoderFor returns the decoder for a reading of some topics. For a raw one it is nil.
func (s Service) decoderFor(_ context.Context, raw bool, _ ...string) (*serde.Decoder, error) {
	if raw {
		return nil, nil
	}
	return s.cluster.Decoder, nil
}
