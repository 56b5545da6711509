package sources

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

var errReservedName = errors.New("a Kafka group has this name, which is of the kind that Tidemark keeps for sources")

// Reader reads a cluster's groups, wherever their offsets live.
type Reader struct {
	Kafka   *kafka.Client
	Sources []*Source
}

// Read is Kafka's Read, with the groups of the sources.
func (r Reader) Read(ctx context.Context, query offsets.Query) (*offsets.ClusterState, error) {
	answers := r.ask(ctx, query)
	if ctx.Err() != nil {
		return nil, usererr.Unavailable.Errorf("The offsets could not be read in time.")
	}
	return r.join(ctx, query, answers)
}

// ReadAll reads every group, with commits that may be old. It makes do with the last answer of a source that takes longer than the timeout.
func (r Reader) ReadAll(ctx context.Context, timeout time.Duration) (*offsets.ClusterState, error) {
	query := offsets.Query{AllGroups: true, AllowStale: true}
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return r.join(ctx, query, r.ask(waiting, query))
}

// ask asks the sources that a query concerns. For the others, the answer is nil.
func (r Reader) ask(ctx context.Context, query offsets.Query) []*answer {
	answers := make([]*answer, len(r.Sources))
	var wg sync.WaitGroup
	for i, s := range r.Sources {
		inSource := func(name string) bool { return offsets.ParseGroupID(name).Source == s.Name }
		if query.AllGroups || slices.ContainsFunc(query.Groups, inSource) {
			wg.Go(func() { answers[i] = cmp.Or(s.ask(ctx), s.last.Load()) })
		}
	}
	wg.Wait()
	return answers
}

// join reads Kafka after the sources, so that no commit lies past the log end that is read.
func (r Reader) join(ctx context.Context, query offsets.Query, answers []*answer) (*offsets.ClusterState, error) {
	named := map[string]bool{}
	query.Groups = slices.DeleteFunc(slices.Clone(query.Groups), func(name string) bool {
		named[name] = !offsets.ParseGroupID(name).InKafka()
		return named[name]
	})
	query.Topics = slices.Clip(query.Topics)
	var runs [][]snapshot.Saved
	kinds, down := map[string]offsets.GroupType{}, map[string]error{}
	for i, a := range answers {
		if a == nil {
			continue
		}
		kinds[r.Sources[i].Name] = r.Sources[i].kind
		if a.err != nil {
			down[r.Sources[i].Name] = a.err
		}
		for run := range offsets.Runs(a.commits, func(s *snapshot.Saved) string { return s.Group }) {
			if query.AllGroups || named[run[0].Group] {
				_, topics := offsets.Names(run)
				runs, query.Topics = append(runs, run), append(query.Topics, topics...)
			}
		}
	}
	state, err := r.Kafka.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	state.SourceErrors = down
	for i, g := range state.Groups {
		if !g.InKafka() {
			state.Groups[i] = offsets.NewGroup(g.Name, "")
			state.Groups[i].Err = errReservedName
		}
	}
	if len(runs) == 0 {
		return state, nil
	}
	for _, run := range runs {
		g := offsets.NewGroup(run[0].Group, offsets.Empty)
		g.Type, g.Positions = kinds[g.Source], make([]offsets.Position, len(run))
		for i, saved := range run {
			g.Positions[i] = offsets.Position{Log: state.Log(saved.Partition), Commit: offsets.Some(saved.Commit)}
		}
		state.Groups = append(state.Groups, g)
	}
	slices.SortStableFunc(state.Groups, func(a, b offsets.Group) int { return cmp.Compare(a.Name, b.Name) })
	state.Groups = slices.CompactFunc(state.Groups, func(a, b offsets.Group) bool { return a.Name == b.Name })
	return state, nil
}
