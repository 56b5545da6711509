package reset

import (
	"cmp"
	"context"
	"slices"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/mirror"
	"tidemark/offsets/snapshot"
)

// Saved commits can go to a group, and to topics, of other names.

// Origin is the cluster that saved commits were read from, as MirrorMaker links it to the one that is moved.
type Origin struct {
	Name    string      // empty if Tidemark does not know it
	Aliases mirror.Pair // of the origin, and of this cluster
	Mirrors bool        // it holds MirrorMaker's checkpoints of this cluster, so its topics may be copies of those here
}

// MapTopics replaces the request's mappings with those that a user has typed.
// A row that was left out before there were any is left out under its new name too.
func (r *Request) MapTopics(texts []string) error {
	topicMap, err := mirror.ParseTopicMap(texts)
	if err != nil {
		return usererr.InField(TopicMapField, err)
	}
	if len(r.TopicMap) == 0 {
		for i, edit := range r.Edits {
			if name, err := topicMap.Rename(edit.Topic); err == nil && name != edit.Topic {
				r.Edits[i].Topic, r.Edits[i].Offset = name, nil // which was typed for the other topic
			}
		}
	}
	r.TopicMap = topicMap
	return nil
}

// savedScope returns the scope in a set's own names. A topic that the set lacks may be given by the name that it is mapped to.
func (r *Request) savedScope(set snapshot.Set) Scope {
	scope := r.Scope
	if len(r.TopicMap) == 0 || len(scope.Topics) == 0 {
		return scope
	}
	_, topics := offsets.Names(set.Offsets)
	savedName := map[string]string{}
	for _, topic := range topics {
		if name, err := r.TopicMap.Rename(topic); err == nil { // renamedRows reports the error, if the topic is chosen
			savedName[name] = topic
		}
	}
	for _, topic := range topics {
		savedName[topic] = topic
	}
	scope.Topics = slices.Clone(scope.Topics)
	for i, choice := range scope.Topics {
		scope.Topics[i].Topic = cmp.Or(savedName[choice.Topic], choice.Topic)
	}
	return scope
}

// renamedRows returns, in order, the rows that some commits go to.
func (r *Request) renamedRows(commits []snapshot.Saved) ([]savedRow, error) {
	groups, topics := offsets.Names(commits)
	if r.As != "" && len(groups) > 1 {
		return nil, invalid("as", "Only one group can be restored under another name, and "+human.Number(len(groups))+" are chosen.")
	}
	names, err := r.TopicMap.RenameAll(topics)
	if err != nil {
		return nil, usererr.InField(TopicMapField, err)
	}
	rows := make([]savedRow, len(commits))
	for i := range commits {
		saved := &commits[i]
		rows[i] = savedRow{saved.GroupPartition, saved}
		rows[i].Group, rows[i].Topic = cmp.Or(r.As, saved.Group), names[saved.Topic]
	}
	if len(r.TopicMap) > 0 {
		slices.SortFunc(rows, func(a, b savedRow) int { return a.Compare(b.GroupPartition) })
	}
	return rows, nil
}

// traceOrigin finds where commits come from, if that matters. It checks the rights on their topics there, and suggests names for those.
func (d *Draft) traceOrigin(ctx context.Context, commits Commits, rows []savedRow) (Origin, error) {
	r, elsewhere := d.request, commits.ClusterID != d.State.ClusterID
	missing := slices.ContainsFunc(rows, func(row savedRow) bool { return d.State.Topics[row.Topic] == nil })
	// Even a topic of the same name may be this cluster's own, beside the copy.
	suggest := elsewhere && (missing || commits.ClusterID != "" && len(r.TopicMap) == 0)
	if !suggest && len(r.TopicMap) == 0 && !r.Options.translates() {
		return Origin{}, nil
	}
	origin, err := d.loader.Origin(ctx, commits.ClusterID, commits.Cluster)
	if err != nil {
		return origin, err
	}
	if len(r.TopicMap) > 0 {
		d.Notes = append(d.Notes, "Topics have other names here ("+human.List(r.TopicMap.Strings(), len(r.TopicMap))+").")
		if err := needViewerOfRenamed(d.caller.Actor.On(cmp.Or(origin.Name, d.caller.Cluster)), rows); err != nil {
			return origin, err
		}
	}
	if suggest {
		err = d.suggestMap(ctx, commits, origin.Aliases)
	}
	return origin, err
}

// needViewerOfRenamed keeps a mapping from showing, on a topic of the caller's, what was read from one that is not.
func needViewerOfRenamed(there *access.Caller, rows []savedRow) error {
	for run := range offsets.ByGroupAndTopic(rows) {
		if saved := run[0].saved; saved.Topic != run[0].Topic && !there.Rights.On(access.Viewer, saved.Group, saved.Topic) {
			return access.Denied(access.Viewer, "topic "+saved.Topic+" of cluster "+there.Cluster+", for group "+saved.Group)
		}
	}
	return nil
}

// suggestMap offers the mapping to MirrorMaker's names, if topics of the caller's have those.
func (d *Draft) suggestMap(ctx context.Context, commits Commits, aliases mirror.Pair) error {
	_, topics := offsets.Names(commits.Offsets)
	var candidates []string
	for _, topic := range topics {
		names, _ := aliases.Candidates(topic)
		candidates = append(candidates, names...)
	}
	candidates = slices.DeleteFunc(candidates, func(name string) bool {
		return offsets.CheckTopicName(name) != nil || !d.caller.Rights.OnTopic(access.Operator, name)
	})
	existing, err := d.loader.ExistingTopics(ctx, candidates)
	suggested := aliases.Suggest(topics, func(name string) bool { return existing[name] })
	if slices.ContainsFunc(suggested, func(m mirror.Mapping) bool { return !slices.Contains(d.request.TopicMap, m) }) {
		d.SuggestedMap = suggested.Strings()
	}
	return err
}
