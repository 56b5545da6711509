package alert

import (
	"fmt"
	"strings"
	"time"

	"tidemark/internal/human"
)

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

// Add adds an item, or counts it if the notice is full.
func (n *Notice) Add(item Item) {
	if len(n.Items) == maxItems {
		n.More++
	} else {
		n.Items = append(n.Items, item)
	}
}

// Chat words the notice for Slack and its likes. No name in it can become a link or call anybody.
func (n *Notice) Chat() string {
	inert := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(", "\n", " ")
	lines := []string{inert.Replace(fmt.Sprintf("Tidemark, cluster %s: %s", n.Cluster, n.Rule))}
	for _, item := range n.Items {
		lines = append(lines, inert.Replace(strings.Join(
			strings.Fields(fmt.Sprintf("[%s] %s %s", item.State, item.Group, item.Text)), " ",
		))+" <"+item.URL+"|Open>")
	}
	if n.More > 0 {
		lines = append(lines, "and "+human.Number(n.More)+" more")
	}
	return strings.Join(lines, "\n")
}

// Destination is where notices go.
type Destination struct {
	ID      int64
	Name    string
	Slack   bool
	URL     string // a secret
	Problem string // with the last notice, if it failed
}
