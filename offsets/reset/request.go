package reset

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/mirror"
)

// Request is all that a user asked of a plan. Previewing it again gives fresh targets, and keeps the user's choices.
type Request struct {
	Strategy Strategy `json:"-"` // its fields are stored beside those below
	Scope
	As       string          `json:"as,omitempty"`        // saved commits go to a group of this name
	TopicMap mirror.TopicMap `json:"topic_map,omitempty"` // and to topics of these

	Filters []string `json:"filters,omitempty"` // a row starts unselected unless it matches them all
	Edits   []Edit   `json:"edits,omitempty"`   // applied in order
	Options Options  `json:"options"`
	Reason  string   `json:"-"` // kept with the plan
}

// Options are the things that a plan does only when the user says so.
type Options struct {
	CreateGroup   bool `json:"create_group,omitempty"`
	AllowClamp    bool `json:"allow_clamp,omitempty"`    // an exact offset past the end becomes the end
	SkipUnmovable bool `json:"skip_unmovable,omitempty"` // drop the rows that cannot be moved
	WhenStopped   bool `json:"when_stopped,omitempty"`   // the plan will wait, so running groups are not dropped
	Live          bool `json:"live,omitempty"`           // the plan will be live, so groups whose members can be removed are not dropped
	AssumeStopped bool `json:"assume_stopped,omitempty"` // a group that commits without members has stopped
	IncludeMoved  bool `json:"include_moved,omitempty"`  // an undo also takes rows that have moved since
	SameOffsets   bool `json:"same_offsets,omitempty"`   // saved numbers hold on this cluster and topic
	ByTime        bool `json:"by_time,omitempty"`        // where they do not, go to the time at which the group would have resumed

	CreateShareGroup bool `json:"create_share_group,omitempty"` // like CreateGroup, but a group that is missing becomes a share group
	UseCheckpoints   bool `json:"use_checkpoints,omitempty"`    // like ByTime, but MirrorMaker's checkpoint comes first, where it is safe
}

// translates reports whether saved commits are to be placed in logs that their numbers do not count.
func (o Options) translates() bool { return o.ByTime || o.UseCheckpoints }

// TopicMapField is the field of a form or an API request that holds the mappings of topics.
const TopicMapField = "map_topics"

// validate refuses a request that is wrong whatever its strategy. Each strategy checks the rest.
func (r *Request) validate() error {
	switch {
	case r.Strategy == nil:
		return errNoStrategy
	case r.AllGroups && len(r.Groups) > 0:
		return invalid("groups", "Choose some groups or all groups, not both.")
	case len(r.TopicMap) > 0 && !DefinitionOf(r.Strategy.Name()).Saved:
		return invalid(TopicMapField, "Topics are mapped for offsets from a snapshot, a file, history or another cluster.")
	case r.Options.translates() && (!DefinitionOf(r.Strategy.Name()).Saved || r.Options.SameOffsets):
		return invalid("by_time",
			"Going by time or by checkpoints is for offsets from a snapshot, a file, history or another cluster, "+
				"whose numbers do not hold here.")
	}
	for _, name := range append(slices.Clip(r.Groups), r.As) {
		if err := offsets.CheckGroupName(name); err != nil {
			return usererr.InField("groups", err)
		}
	}
	for _, choice := range r.Topics {
		if err := offsets.CheckTopicName(choice.Topic); err != nil {
			return usererr.InField("topics", err)
		}
	}
	return nil
}

func invalid(field, message string) error {
	return &usererr.Error{Kind: usererr.Invalid, Field: field, Message: message}
}

// storedRequest is a request's JSON, without the fields of its strategy.
type storedRequest struct {
	Name string `json:"strategy"`
	*Request
}

// Encode writes the request as it is stored: one JSON object, with its own fields and those of its strategy.
func (r *Request) Encode() ([]byte, error) {
	common, err := json.Marshal(storedRequest{r.Strategy.Name(), r})
	if err != nil {
		return nil, err
	}
	own, err := json.Marshal(r.Strategy)
	if err != nil || string(own) == "{}" {
		return common, err
	}
	return slices.Concat(bytes.TrimSuffix(common, []byte("}")), []byte(","), bytes.TrimPrefix(own, []byte("{"))), nil
}

// DecodeRequest undoes Encode.
func DecodeRequest(data []byte) (_ *Request, err error) {
	stored := storedRequest{Request: &Request{}}
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	definition := DefinitionOf(stored.Name)
	if definition.decode == nil {
		return nil, fmt.Errorf("the strategy %q is unknown", stored.Name)
	}
	stored.Strategy, err = definition.decode(data)
	return stored.Request, err
}
