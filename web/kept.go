package web

import (
	"context"
	"io"
	"strings"
	"sync/atomic"

	"github.com/a-h/templ"
)

// kept renders a component once, and from then on writes what that gave.
func kept(slot *atomic.Pointer[string], component templ.Component) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		if slot.Load() == nil {
			var html strings.Builder
			if err := component.Render(ctx, &html); err != nil {
				return err
			}
			slot.Store(new(html.String()))
		}
		_, err := io.WriteString(w, *slot.Load())
		return err
	})
}
