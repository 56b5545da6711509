// Command tidemark is a web dashboard for Kafka consumer offsets.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // zones work on a machine that has none

	"github.com/alecthomas/kong"
)

type commands struct {
	Demo  demoCommand  `cmd:"" help:"Try Tidemark on a made-up cluster. Needs no Kafka and no database."`
	Serve serveCommand `cmd:"" help:"Run Tidemark against a Kafka cluster."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	chosen := kong.Parse(&commands{},
		kong.Name("tidemark"),
		kong.Description("See where Kafka consumer groups stand, and move them safely."),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	chosen.FatalIfErrorf(chosen.Run())
}
