// Package embedded runs a private PostgreSQL for a Tidemark that was given no database.
//
// The server has no TCP port, only a socket inside its own private folder. A data folder that is
// not empty is never erased or initialised again.
package embedded

import (
	"os"
	"path/filepath"
)

// Config says where the database and PostgreSQL's programs are.
type Config struct {
	DataDir  string
	BinDirs  []string // searched in order for installed programs
	CacheDir string   // for downloaded ones
}

// NewConfig returns the configuration for a data folder, with this machine's programs.
func NewConfig(dataDir string) Config {
	cache := "/var/cache" // root's own cache is closed to the account that runs PostgreSQL for it
	if os.Geteuid() != 0 {
		var err error
		if cache, err = os.UserCacheDir(); err != nil {
			cache = dataDir
		}
	}
	return Config{DataDir: dataDir, BinDirs: Installed(), CacheDir: filepath.Join(cache, "tidemark")}
}

func (c Config) database() string { return filepath.Join(c.DataDir, "postgres") }
