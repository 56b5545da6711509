package monitor

import (
	"slices"
	"sync"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
)

// outbox holds the events that the classifier has found since a checkpoint, until the recorder has stored them.
// So none is lost when the recorder passes over a view, or fails to write one.
type outbox struct {
	checkpoint *change.Checkpoint // until the first read has gone on from it

	mu    sync.Mutex
	found []foundEvent // oldest first
}

type foundEvent struct {
	change.Event
	at time.Time // of the read that made it certain
}

func (o *outbox) add(read classified) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.checkpoint = nil
	for _, event := range storable(read.events) {
		o.found = append(o.found, foundEvent{event, read.To})
	}
}

// upTo lists the events that were certain by a read.
func (o *outbox) upTo(read time.Time) (events []change.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, found := range o.found {
		if !found.at.After(read) {
			events = append(events, found.Event)
		}
	}
	return events
}

// remove removes what upTo lists.
func (o *outbox) remove(read time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.found = slices.DeleteFunc(o.found, func(found foundEvent) bool { return !found.at.After(read) })
}

// storable leaves out the events of groups whose names PostgreSQL cannot hold. It reuses the list's memory.
func storable(events []change.Event) []change.Event {
	return slices.DeleteFunc(events, func(e change.Event) bool { return offsets.CheckGroupName(e.Group()) != nil })
}
