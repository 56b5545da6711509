package reset

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
	"tidemark/offsets/snapshot"
)

// Strategy is a way to choose a plan's targets. Plans differ in nothing else. Its fields are its argument, and are stored as JSON.
type Strategy interface {
	// Name is what the API calls it, and what plans store.
	Name() string
	// targets gives the draft its title, reads the cluster through it, and returns the target of each row, in order.
	targets(context.Context, *Draft) ([]target, error)
}

// definitions is where each strategy is registered, in the order in which the form offers them.
var definitions = []Definition{
	toTime,
	byDuration,
	asOf,
	toEarliest,
	toLatest,
	toCurrent,
	shiftBy,
	toOffset,
	toOffsets,
	skipRecord,
	copyGroup,
	fromCluster,
	deleteOffsets,
	deleteGroups,
	restore,
	undo,
	finish,
	putBack,
}

// Definitions lists the strategies. The form, the API and the command line are built from it.
func Definitions() []Definition { return slices.Clone(definitions) }

// DefinitionOf finds a strategy's definition. That of an unknown one is empty, and parses nothing.
func DefinitionOf(name string) Definition {
	if i := slices.IndexFunc(definitions, func(d Definition) bool { return d.Name == name }); i >= 0 {
		return definitions[i]
	}
	return Definition{}
}

// Definition says how users ask for a strategy.
type Definition struct {
	Name   string
	Param  Param  // empty if it takes no argument
	Flag   Flag   // empty if `tidemark reset` has none for it
	Choice Choice // empty if the form for a move does not offer it

	Saved      bool // its targets are saved commits, which can also be found by time
	SkipsToEnd bool // it never has a record read again, so a plan that waits leaves alone a row that has got past its target

	parse  func(Argument) (Strategy, error)
	decode func([]byte) (Strategy, error)
}

// Param is the field of an API request that carries a strategy's argument.
type Param string

// The params.
const (
	OffsetParam   Param = "offset"
	OffsetsParam  Param = "offsets"
	TimeParam     Param = "time"
	DurationParam Param = "duration"
	GroupParam    Param = "source"
	ClusterParam  Param = "from_cluster"
	SnapshotParam Param = "snapshot"
	UndoOfParam   Param = "undo_of"
	RestOfParam   Param = "rest_of"
	EventParam    Param = "event"
)

// Flag is a strategy's flag on the command line.
type Flag struct {
	Name, Placeholder, Help string
	TopicsOptional          bool // it goes without --topic or --all-topics
}

// Choice is a strategy's line in the form.
type Choice struct {
	Label, Hint                    string
	Field, FieldLabel, Placeholder string // of the input for its argument
	Copies                         bool   // unless topics are ticked off, it takes all that its source has
	ByTime                         bool   // it sets Options.ByTime
}

// Argument is what a user has given for a strategy.
type Argument struct {
	Text    string
	Offsets []snapshot.Saved // for OffsetsParam
	Match   access.Patterns  // for DeleteGroups
	Idle    string           // likewise
	Zone    *time.Location   // of a time that names none
	Now     time.Time
}

var errNoStrategy = invalid("strategy", "Choose where to move the offsets.")

// Parse returns the strategy with an argument.
func (d Definition) Parse(argument Argument) (Strategy, error) {
	if d.parse == nil {
		return nil, errNoStrategy
	}
	return d.parse(argument)
}

// define completes the definition of the strategy S.
func define[S Strategy](d Definition, parseArgument func(Argument) (S, error)) Definition {
	var zero S
	d.Name = cmp.Or(d.Name, zero.Name())
	d.parse = func(argument Argument) (Strategy, error) { return parseArgument(argument) }
	d.decode = func(data []byte) (Strategy, error) {
		var strategy S
		err := json.Unmarshal(data, &strategy)
		return strategy, err
	}
	return d
}

func noArgument[S Strategy](Argument) (strategy S, _ error) { return strategy, nil }

// time reads a time. A while ago is fixed at once, so previewing again does not move it.
func (a Argument) time() (time.Time, error) {
	if strings.TrimSpace(a.Text) == "" {
		return time.Time{}, usererr.Invalid.Errorf("Give a date and time.")
	}
	return parse.Moment(a.Text, a.Zone, a.Now)
}

// id reads the number of a plan, a snapshot or an audit entry.
func (a Argument) id() (int64, error) { return parse.Shift(a.Text) }
