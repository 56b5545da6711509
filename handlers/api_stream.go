package handlers

import (
	"bufio"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"tidemark/internal/api"
	"tidemark/offsets"
)

// streamed is a reply whose one long list is written as it is read. The client gets the same bytes as from a reply[T].
type streamed[T any] struct{ Body func(huma.Context) }

// bodyType is for the OpenAPI document.
func (streamed[T]) bodyType() reflect.Type { return reflect.TypeFor[T]() }

// streamList answers with some rows in the place of the answer's empty list with some key.
func streamList[T, Row any](answer T, key string, rows offsets.Stream[Row], appendJSON func(*Row, []byte) []byte) *streamed[T] {
	before, after := api.CutAtList(answer, key)
	write := func(out *bufio.Writer) error {
		_, _ = out.Write(before)
		var item []byte
		err := rows(func(row *Row) error {
			item = appendJSON(row, item)
			_, err := out.Write(item)
			item = append(item[:0], ',')
			return err
		})
		if err != nil {
			return err
		}
		_, _ = out.Write(append(after, '\n'))
		return out.Flush() // reports any error of the writes above
	}
	return &streamed[T]{func(ctx huma.Context) {
		c := humaecho.UnwrapV4(ctx)
		c.Response().Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
		if err := write(bufio.NewWriterSize(c.Response(), 64<<10)); err != nil {
			c.Error(err)
		}
	}}
}
