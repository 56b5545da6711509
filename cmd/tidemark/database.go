package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"tidemark/internal/auth"
	"tidemark/internal/config"
	"tidemark/store"
	"tidemark/store/embedded"
)

// Database holds the flags that say where Tidemark keeps its state.
type Database struct {
	DatabaseURL string `env:"TIDEMARK_DATABASE_URL" placeholder:"URL" help:"PostgreSQL 14 or later. Without it, Tidemark runs its own in the data folder."`
	DataDir     string `env:"TIDEMARK_DATA_DIR" type:"path" placeholder:"DIR" help:"Folder of the embedded PostgreSQL (default: ~/.local/share/tidemark)."`
}

// reached is an embedded database that can be used until leave is called.
type reached struct {
	url       string
	leave     func()
	checkRoom func() error // nil unless this process looks after the database's disk
}

type reacher func(context.Context, embedded.Config) (reached, error)

func startEmbedded(ctx context.Context, config embedded.Config) (reached, error) {
	server, err := embedded.Start(ctx, config)
	if err != nil {
		return reached{}, err
	}
	return reached{url: server.URL, leave: server.Stop, checkRoom: server.CheckRoom}, nil
}

func joinEmbedded(ctx context.Context, config embedded.Config) (reached, error) {
	url, leave, err := embedded.Join(ctx, config)
	return reached{url: url, leave: leave}, err
}

// open opens the database at the URL or, if there is none, the embedded one.
func (d Database) open(ctx context.Context, reach reacher) (db *store.Store, closeDB func(), err error) {
	database := reached{url: d.DatabaseURL, leave: func() {}}
	if d.DatabaseURL == "" {
		if d.DataDir == "" {
			home, err := os.UserHomeDir()
			if err != nil {
				return nil, nil, fmt.Errorf("%w; give --data-dir or --database-url", err)
			}
			d.DataDir = filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "tidemark")
		}
		if database, err = reach(ctx, embedded.NewConfig(d.DataDir)); err != nil {
			return nil, nil, err
		}
	}
	if db, err = store.Open(ctx, database.url); err != nil {
		database.leave()
		return nil, nil, err
	}
	db.CheckRoomWith(database.checkRoom)
	return db, func() { db.Close(); database.leave() }, nil
}

type recoverCommand struct {
	Name string `arg:"" help:"The account. It is created if there is none."`
	Database
	PublicURL string `env:"TIDEMARK_PUBLIC_URL" default:"http://127.0.0.1:8080" placeholder:"URL" help:"Where people reach Tidemark."`
}

func (r *recoverCommand) Run(ctx context.Context) error {
	public, err := config.PublicURL(r.PublicURL)
	if err != nil {
		return err
	}
	db, closeDB, err := r.open(ctx, joinEmbedded)
	if err != nil {
		return err
	}
	defer closeDB()
	secret, err := auth.New(db).Recover(ctx, r.Name)
	if err == nil {
		_, err = fmt.Printf("%s is an admin. Set its password, within 24 hours, at %swelcome?secret=%s\n", r.Name, public, secret)
	}
	return err
}
