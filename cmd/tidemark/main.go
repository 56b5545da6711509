// Command tidemark is a web dashboard for Kafka consumer offsets, and its command line.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	_ "time/tzdata" // zones work on a machine that has none

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"tidemark/internal/cli"
)

type commands struct {
	Demo    demoCommand    `cmd:"" help:"Try Tidemark on a made-up cluster. Needs no Kafka and no database."`
	Serve   serveCommand   `cmd:"" help:"Run Tidemark against Kafka clusters."`
	Check   checkCommand   `cmd:"" help:"Check the settings of serve, and print what they mean. With --connect, try them too."`
	Recover recoverCommand `cmd:"" help:"Make an account an admin, and print a link that sets its password. Run it where the server runs."`
	cli.Commands
	Completion completionCommand `cmd:"" help:"Print the line that sets up tab completion in a shell."`
	Version    kong.VersionFlag  `help:"Print the version."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	build, _ := debug.ReadBuildInfo()
	parser := kong.Must(&commands{}, append(cli.Options(ctx, cli.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}),
		kong.Description(
			"See where Kafka consumer groups stand, and move them safely. Client commands read TIDEMARK_URL and TIDEMARK_TOKEN.",
		),
		kong.Vars{"version": "tidemark " + build.Main.Version},
	)...)
	kongplete.Complete(parser, kongplete.WithPredictor("file", complete.PredictFiles("*")))
	chosen, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(err)
	if err := chosen.Run(); err != nil {
		parser.Fatalf("%s", cli.Printable(err.Error()))
	}
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (*completionCommand) Help() string { return "Example:\n\n\teval \"$(tidemark completion bash)\"" }

func (c *completionCommand) Run() error {
	_, err := fmt.Println(map[string]string{
		"bash": "complete -C tidemark tidemark",
		"zsh":  "autoload -U +X bashcompinit && bashcompinit && complete -C tidemark tidemark",
		"fish": "complete -f -c tidemark -a '(env COMP_LINE=(commandline -cp) tidemark)'",
	}[c.Shell])
	return err
}
