package cli

import (
	"reflect"
	"slices"

	"github.com/alecthomas/kong"

	"tidemark/offsets/reset"
)

// addStrategyFlags gives the command reset a flag for each strategy. They share the group, and the exclusion, of --from-file.
func addStrategyFlags(parser *kong.Kong) error {
	commands := parser.Model.Children
	command := commands[slices.IndexFunc(commands, func(n *kong.Node) bool { return n.Name == "reset" })]
	at := slices.IndexFunc(command.Flags, func(f *kong.Flag) bool { return f.Name == "from-file" })
	fromFile, mappers := command.Flags[at], kong.NewRegistry().RegisterDefaults()

	var flags []*kong.Flag
	for _, d := range reset.Definitions() {
		if d.Flag.Name == "" {
			continue
		}
		target := reflect.ValueOf(new(string)).Elem()
		if d.Param == "" {
			target = reflect.ValueOf(new(bool)).Elem()
		}
		flag := &kong.Flag{Group: fromFile.Group, Xor: fromFile.Xor, PlaceHolder: d.Flag.Placeholder}
		flag.Value = &kong.Value{
			Flag: flag, Name: d.Flag.Name, Help: d.Flag.Help, Tag: &kong.Tag{}, Target: target, Mapper: mappers.ForValue(target),
		}
		flags = append(flags, flag)
	}
	command.Flags = slices.Insert(command.Flags, at, flags...)
	return nil
}

// strategyFlag is a strategy whose flag was given, with what was typed after that.
type strategyFlag struct {
	reset.Definition
	typed string
}

// chosenStrategy finds the strategy that the flags ask for. It is empty if there is none.
func chosenStrategy(parsed *kong.Context) strategyFlag {
	for _, flag := range parsed.Flags() {
		for _, d := range reset.Definitions() {
			switch {
			case d.Flag.Name != flag.Name || !flag.Set:
			case !flag.IsBool():
				return strategyFlag{d, flag.Target.String()}
			case flag.Target.Bool():
				return strategyFlag{Definition: d}
			}
		}
	}
	return strategyFlag{}
}
