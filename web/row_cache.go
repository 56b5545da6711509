package web

import (
	"context"
	"io"
	"strings"
	"weak"

	"github.com/a-h/templ"
	lru "github.com/hashicorp/golang-lru/v2"

	"tidemark/offsets/overview"
)

// RowCache holds the rendered rows of the list of groups, which every open page asks for again every few seconds.
// A group of a view never changes, so its address is the key. The pointer is weak, so that old views are not kept alive.
type RowCache struct {
	rows *lru.Cache[weak.Pointer[overview.Group], string]
}

// NewRowCache returns an empty cache.
func NewRowCache() *RowCache {
	rows, _ := lru.New[weak.Pointer[overview.Group], string](2000) // fails only for a size below 1
	return &RowCache{rows}
}

func (c *RowCache) row(g *overview.Group) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		key := weak.Make(g)
		row, found := c.rows.Get(key)
		if !found {
			// All users share the row. Without the request's context it has no frame, and so cannot depend on who is looking.
			var html strings.Builder
			if err := groupRow(g).Render(context.Background(), &html); err != nil {
				return err
			}
			row = html.String()
			c.rows.Add(key, row)
		}
		_, err := io.WriteString(w, row)
		return err
	})
}
