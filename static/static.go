// Package static holds the files that pages load. Those under third_party are pinned copies, with their licences.
package static

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"sync"
)

// Files holds the styles, scripts and icon.
//
//go:embed *.css *.js *.svg third_party
var Files embed.FS

// Version changes whenever a file does, so that browsers may keep them for good.
var Version = sync.OnceValue(func() string {
	sum := sha256.New()
	_ = fs.WalkDir(Files, ".", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := Files.ReadFile(path) // fails only for folders
		sum.Write(content)
		return nil
	})
	return hex.EncodeToString(sum.Sum(nil)[:6])
})
