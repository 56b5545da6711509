// Package sources reads the offsets that consumers keep outside Kafka, and joins them with a cluster's. It never writes them.
package sources

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// Fetch reads all of a source's offsets, each the next to read. A negative one stands for none.
type Fetch func(context.Context) ([]snapshot.Saved, error)

// Source is one place where offsets live.
type Source struct {
	Name string

	kind    offsets.GroupType
	timeout time.Duration
	fetch   Fetch
	turn    chan struct{} // held during a fetch, so that a source gets one at a time however many people look
	last    atomic.Pointer[answer]
}

// answer is what one fetch brought.
type answer struct {
	began   time.Time
	commits []snapshot.Saved // in order, under their groups' full names
	err     error
}

// New returns a source that has a time limit for each fetch.
func New(name string, kind offsets.GroupType, timeout time.Duration, fetch Fetch) *Source {
	s := &Source{Name: name, kind: kind, timeout: timeout, fetch: fetch, turn: make(chan struct{}, 1)}
	s.last.Store(&answer{err: fmt.Errorf("source %s has yet to answer", name)})
	return s
}

// ask returns an answer that is no older than the call. If ctx ends first, that is nil, and the fetch goes on for the next caller.
func (s *Source) ask(ctx context.Context) *answer {
	asked, answered := time.Now(), make(chan *answer, 1)
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	go func() {
		defer func() { <-s.turn }()
		if s.last.Load().began.Before(asked) {
			s.last.Store(s.read(context.WithoutCancel(ctx)))
		}
		answered <- s.last.Load()
	}()
	select {
	case a := <-answered:
		return a
	case <-ctx.Done():
		return nil
	}
}

func (s *Source) read(ctx context.Context) *answer {
	a := &answer{began: time.Now()}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	commits, err := s.fetch(ctx)
	set := snapshot.Set{Offsets: slices.DeleteFunc(commits, func(saved snapshot.Saved) bool { return saved.Offset < 0 })}
	for i := range set.Offsets {
		set.Offsets[i].Group = offsets.GroupID{Name: set.Offsets[i].Group, Source: s.Name}.String()
	}
	if err == nil {
		err = set.Check()
	}
	switch {
	case err == nil:
		a.commits = set.Offsets
	case ctx.Err() != nil:
		a.err = fmt.Errorf("source %s did not answer within %s", s.Name, s.timeout)
	default:
		a.err = fmt.Errorf("source %s cannot be read: %s", s.Name, strings.TrimSuffix(err.Error(), "."))
	}
	return a
}
