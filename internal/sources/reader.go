package sources

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"tidemark/kafka"
	"tidemark/offsets"
)

// Reader reads a cluster's groups, wherever their offsets live.
type Reader struct {
	Kafka   *kafka.Client
	Sources []*Source
}

// Read is Kafka's Read, with the groups of the sources.
func (r Reader) Read(ctx context.Context, query kafka.Query) (*offsets.Reading, error) {
	answers := r.ask(ctx, query)
	if ctx.Err() != nil {
		return nil, offsets.Unavailable.Errorf("The offsets could not be read in time.")
	}
	return r.join(ctx, query, answers)
}

// ReadAll reads every group, with commits that may be old. It makes do with the last answer of a source that takes longer than patience.
func (r Reader) ReadAll(ctx context.Context, patience time.Duration) (*offsets.Reading, error) {
	query := kafka.Query{AllGroups: true, MayBeOld: true}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return r.join(ctx, query, r.ask(waiting, query))
}

// ask asks the sources that a query concerns. For the others, the answer is nil.
func (r Reader) ask(ctx context.Context, query kafka.Query) []*answer {
	answers := make([]*answer, len(r.Sources))
	var wg sync.WaitGroup
	for i, s := range r.Sources {
		if query.AllGroups || slices.ContainsFunc(query.Groups, func(name string) bool { return offsets.Source(name) == s.Name }) {
			wg.Go(func() { answers[i] = cmp.Or(s.ask(ctx), s.last.Load()) })
		}
	}
	wg.Wait()
	return answers
}

// join reads Kafka after the sources, so that no commit lies past the log end that is read.
func (r Reader) join(ctx context.Context, query kafka.Query, answers []*answer) (*offsets.Reading, error) {
	named := map[string]bool{}
	query.Groups = slices.DeleteFunc(slices.Clone(query.Groups), func(name string) bool {
		named[name] = offsets.Source(name) != ""
		return named[name]
	})
	query.Topics = slices.Clip(query.Topics)
	var runs [][]offsets.Saved
	kinds, down := map[string]offsets.GroupType{}, map[string]string{}
	for i, a := range answers {
		if a == nil {
			continue
		}
		if kinds[r.Sources[i].Name] = r.Sources[i].kind; a.problem != "" {
			down[r.Sources[i].Name] = a.problem
		}
		for run := range offsets.Runs(a.commits, func(s *offsets.Saved) string { return s.Group }) {
			if query.AllGroups || named[run[0].Group] {
				_, topics := offsets.Names(run)
				runs, query.Topics = append(runs, run), append(query.Topics, topics...)
			}
		}
	}
	reading, err := r.Kafka.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	reading.Down = down
	for i, g := range reading.Groups {
		if offsets.Source(g.Name) != "" {
			reading.Groups[i] = offsets.Group{Name: g.Name, Problem: "a Kafka group has this name, which is of the kind that Tidemark keeps for sources"}
		}
	}
	if len(runs) == 0 {
		return reading, nil
	}
	for _, run := range runs {
		g := offsets.Group{Name: run[0].Group, Type: kinds[offsets.Source(run[0].Group)], State: offsets.Empty, Positions: make([]offsets.Position, len(run))}
		for i, saved := range run {
			g.Positions[i] = offsets.Position{Log: reading.Log(saved.Partition), Commit: offsets.Some(saved.Commit)}
		}
		reading.Groups = append(reading.Groups, g)
	}
	slices.SortStableFunc(reading.Groups, func(a, b offsets.Group) int { return cmp.Compare(a.Name, b.Name) })
	reading.Groups = slices.CompactFunc(reading.Groups, func(a, b offsets.Group) bool { return a.Name == b.Name })
	return reading, nil
}
