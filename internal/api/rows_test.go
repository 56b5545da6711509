package api

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"tidemark/internal/jsonline"
	"tidemark/offsets/snapshot"
)

// fill sets about half of a value's fields, also those that are added later.
func fill(random *rand.Rand, v reflect.Value) {
	texts := []string{"orders", `"partitions":[]`, `a\b`, "<é\u2028>", "\x00\n\x7f", "caf\xe9"}
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.UnixMilli(random.Int64N(1 << 41)).UTC()))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(random, field)
		}
	case random.IntN(2) == 0:
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(random, v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), random.IntN(3), 3))
		for i := range v.Len() {
			fill(random, v.Index(i))
		}
	case v.CanInt():
		v.SetInt(int64(random.Uint64()))
	case v.CanFloat():
		v.SetFloat([]float64{0.001, -86400.5, 1e-7, 1e21, random.Float64()}[random.IntN(5)])
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.SetString(texts[random.IntN(len(texts))])
	}
}

func TestRowsAreWrittenAsEncodingJSONWritesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		for _, row := range []interface{ AppendJSON([]byte) []byte }{&Move{}, &Position{}, &Group{}, &snapshot.Saved{}} {
			fill(random, reflect.ValueOf(row).Elem())
			if got, want := string(row.AppendJSON([]byte("["))), string(jsonline.Append([]byte("["), row)); got != want {
				t.Fatalf("got  %s\nwant %s", got, want)
			}
		}
	}
}

func TestRowsAreReadAsEncodingJSONReadsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 5000 {
		var move Move
		var saved snapshot.Saved
		fill(random, reflect.ValueOf(&move).Elem())
		fill(random, reflect.ValueOf(&saved).Elem())
		if n%2 == 0 { // as most rows are
			move.Share, move.Delivered, move.FirstRecord, move.Translation = false, 0, nil, nil
		}
		expectSameReading(t, move.AppendJSON(nil), ReadMove)
		expectSameReading(t, saved.AppendJSON(nil), ReadOffset)
	}
}

func expectSameReading[T any](t *testing.T, text []byte, read func([]byte, *T) error) {
	var got, want T
	if err := errors.Join(read(text, &got), json.Unmarshal(text, &want)); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s was read as %+v: %v", text, got, err)
	}
}
