package sharing

import "time"

// Page is what a link says of itself.
type Page struct {
	Title     string
	Cluster   string
	Frozen    bool
	Single    bool      // it is a link to one group
	At        time.Time // of the figures
	Stale     bool      // Kafka does not answer
	ExpiresAt time.Time
}
