package alert

import "time"

// Notice is one message to a destination, and the body that a generic webhook gets.
type Notice struct {
	Cluster string    `json:"cluster"`
	Rule    string    `json:"rule"`
	Time    time.Time `json:"time"`
	Items   []Item    `json:"alerts"`
	More    int       `json:"more"` // items that were left out
}

// State is what an item tells.
type State string

// The states.
const (
	StateFiring   State = "firing"
	StateResolved State = "resolved"
	StateEvent    State = "event" // something has happened, and there is nothing to resolve
	StateTest     State = "test"
)

// Item is one thing that a notice tells.
type Item struct {
	State   State     `json:"state"`
	Key     string    `json:"key"`   // the same when an alert fires and when it resolves
	Group   string    `json:"group"` // empty for an alert about the cluster
	Text    string    `json:"text"`
	URL     string    `json:"url"`
	Since   time.Time `json:"since,omitzero"` // when the problem began
	Team    string    `json:"team,omitempty"` // that owns the group
	Runbook string    `json:"runbook,omitempty"`
}

const maxItems = 50

func (n *Notice) full() bool { return len(n.Items) == maxItems }

// Add adds an item, or counts it if the notice is full.
func (n *Notice) Add(item Item) {
	if n.full() {
		n.More++
	} else {
		n.Items = append(n.Items, item)
	}
}
