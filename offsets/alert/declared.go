package alert

import "tidemark/offsets/owner"

// Declared is what the settings file says of one cluster's alerts. It calls destinations by their names.
type Declared struct {
	Endpoints map[string]Endpoint // by the destination's name; the same for all clusters
	Owners    []Routed[owner.Assignment]
	Rules     []Routed[Rule]
}

// Routed is something with the name of its destination, which is empty if it has none.
type Routed[T any] struct {
	Value       T
	Destination string
}
