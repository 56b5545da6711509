package audit

import "context"

type addressKey struct{}

// WithAddress returns a context in which every entry that is appended records a client's IP address. An empty one records none.
func WithAddress(ctx context.Context, address string) context.Context {
	return context.WithValue(ctx, addressKey{}, address)
}

// AddressFrom returns the address of the client whose request a context belongs to. It is empty in Tidemark's own work.
func AddressFrom(ctx context.Context) string {
	address, _ := ctx.Value(addressKey{}).(string)
	return address
}
