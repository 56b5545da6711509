package handlers

import (
	"time"

	"tidemark/internal/api"
	"tidemark/offsets"
	"tidemark/store"
)

// ByID names a plan, snapshot or audit entry. Huma sees only the embedded structs that are exported.
type ByID struct {
	ID int64 `path:"id"`
}

// Window asks for a page of something whose length is known.
type Window struct {
	Skip  int `query:"skip" minimum:"0" maximum:"2000000"`
	Limit int `query:"limit" default:"1000" minimum:"1" maximum:"100000"`
}

// RowWindow asks for a page of rows that can be searched.
type RowWindow struct {
	Window
	Search string `query:"q" doc:"Only rows whose group or topic holds this text."`
}

func (w RowWindow) slice() store.RowFilter {
	return store.RowFilter{Search: w.Search, Skip: w.Skip, Limit: w.Limit}
}

// StreamWindow is a Window on a list that is streamed, and so can come whole.
type StreamWindow struct {
	Skip  int `query:"skip" minimum:"0" maximum:"2000000"`
	Limit int `query:"limit" default:"1000" minimum:"0" maximum:"100000" doc:"0 for all."`
}

// StreamedRows asks for the rows of a plan, snapshot or audit entry.
type StreamedRows struct {
	StreamWindow
	Search string `query:"q" doc:"Only rows whose group or topic holds this text."`
}

func (w StreamedRows) slice() store.RowFilter {
	return RowWindow{Window(w.StreamWindow), w.Search}.slice()
}

// Newest asks for a page of a list that is ordered newest first.
type Newest struct {
	Before int64 `query:"before" minimum:"0"`
	Limit  int   `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

func (n Newest) cursor() store.Cursor { return store.Cursor{Before: n.Before, Limit: n.Limit + 1} }

func listOf[T, W any](items []T, page Newest, id func(T) int64, wire func(T) W) *reply[api.List[W]] {
	items, older := trim(items, page.Limit, id)
	return &reply[api.List[W]]{api.List[W]{Items: each(items, wire), NextBefore: nonZero(older)}}
}

// each converts a list. The result is never nil, so an empty one is [] in JSON.
func each[T, W any](items []T, wire func(T) W) []W {
	converted := make([]W, len(items))
	for i, item := range items {
		converted[i] = wire(item)
	}
	return converted
}

func nonZero[T comparable](value T) *T {
	var zero T
	return offsets.Maybe[T]{Value: value, Known: value != zero}.Pointer()
}

// utcTime reads a time from a script. Blank text gives the zero time.
func utcTime(field, text string) (time.Time, error) { return timeIn(time.UTC, field, text) }
