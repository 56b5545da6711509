package cli

import (
	"context"

	"github.com/alecthomas/kong"
)

// Options sets kong up to run the commands on a console.
func Options(ctx context.Context, console Console) []kong.Option {
	return []kong.Option{
		kong.Name("tidemark"),
		kong.Writers(console.Out, console.Err),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(console),
		kong.PostBuild(addStrategyFlags),
		kong.WithHyphenPrefixedParameters(true), // for --shift-by -5
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}),
	}
}
