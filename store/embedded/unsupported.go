//go:build !unix

package embedded

import (
	"context"
	"errors"
)

// Server is never running on this system.
type Server struct{ URL string }

// Installed lists nothing on this system.
func Installed() []string { return nil }

// Start fails: the embedded database relies on Unix sockets, locks and signals.
func Start(context.Context, Config) (*Server, error) {
	return nil, errors.New("the embedded PostgreSQL runs on Linux and macOS only; give --database-url")
}

// CheckRoom finds nothing wrong.
func (*Server) CheckRoom() error { return nil }

// Stop does nothing.
func (*Server) Stop() {}

// Join fails as Start does.
func Join(ctx context.Context, config Config) (url string, leave func(), err error) {
	_, err = Start(ctx, config)
	return "", nil, err
}
