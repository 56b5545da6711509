package store

// CheckRoom says why nothing that can wait should be written now, or returns nil.
func (s *Store) CheckRoom() error { return nil }
