package sources

import "context"

// Try reads the source once, and counts its offsets.
func (s *Source) Try(ctx context.Context) (int, error) {
	a := s.read(ctx)
	return len(a.commits), a.err
}
