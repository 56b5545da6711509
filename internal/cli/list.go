package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net/url"

	"tidemark/internal/api"
	"tidemark/internal/spool"
)

// output holds what a command prints until all of it has arrived, in a temporary file if it is long. So part of an answer is never
// taken for the whole, and a reader who pauses, as less does, cannot have the server drop the command as stalled.
type output struct {
	*bufio.Writer
	held *spool.Buffer
}

func newOutput() output {
	held := spool.New(4 << 20)
	return output{bufio.NewWriterSize(held, 64<<10), held}
}

func (o output) printTo(out io.Writer) error {
	if err := o.Flush(); err != nil {
		return err
	}
	_, err := io.CopyBuffer(struct{ io.Writer }{out}, o.held.Reader(), make([]byte, 256<<10)) // a file's ReadFrom would ignore the buffer
	return err
}

func (o output) close() { o.held.Close() }

// download prints an answer as it is.
func (s *session) download(ctx context.Context, path string, query url.Values) error {
	out := newOutput()
	defer out.close()
	err := s.read(ctx, "Downloading", api.Get(path, query), func(body io.Reader) error {
		_, err := io.Copy(out, body)
		return err
	})
	if err != nil {
		return err
	}
	return out.printTo(s.Out)
}

// read makes a call, and hands over the body of its answer.
func (s *session) read(ctx context.Context, doing string, call api.Call, use func(io.Reader) error) error {
	defer s.progress(doing)()
	body, err := s.client.Open(ctx, call)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	return use(body)
}

// allRows asks for every row in one answer.
func allRows() url.Values { return query("limit", "0") }

// firstRows asks for the rows of a short answer, which then needs no second call.
func firstRows() url.Values { return query("limit", "1000") }

// fetchList makes a call whose answer has a long list under some key. It calls readItem for each item as that arrives,
// and returns the rest of the answer.
func fetchList[T any](ctx context.Context, s *session, call api.Call, key string, readItem func(*jsontext.Decoder) error) (*T, error) {
	var answer T
	return &answer, s.read(ctx, "Loading", call, func(body io.Reader) error {
		in := jsontext.NewDecoder(bufio.NewReaderSize(body, 64<<10), jsontext.AllowDuplicateNames(true)) // a check that costs time
		rest, err := walkList(in, key, readItem)
		if err == nil {
			err = json.Unmarshal(rest, &answer)
		}
		if cause, ok := errors.AsType[*api.CutOffError](err); ok {
			return cause
		} else if err != nil {
			return fmt.Errorf("reading Tidemark's answer: %w", err)
		}
		return nil
	})
}

// walkList reads an object, and returns it without its list.
func walkList(in *jsontext.Decoder, key string, readItem func(*jsontext.Decoder) error) ([]byte, error) {
	rest := map[string]json.RawMessage{}
	err := walk(in, '{', func(in *jsontext.Decoder) error {
		token, err := in.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		if name == key {
			return walk(in, '[', readItem)
		}
		value, err := in.ReadValue()
		rest[name] = value.Clone()
		return err
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(rest)
}

// walk calls next for each member of an object, or each item of a list.
func walk(in *jsontext.Decoder, opening jsontext.Kind, next func(*jsontext.Decoder) error) error {
	token, err := in.ReadToken()
	if err == nil && token.Kind() != opening {
		return fmt.Errorf("it has %s where %s belongs", token.Kind(), opening)
	}
	for err == nil && in.PeekKind() != '}' && in.PeekKind() != ']' {
		err = next(in)
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

// decoded has a function use the items of a list, each of which is valid until it returns.
func decoded[T any](read func([]byte, *T) error, use func(*T) error) func(*jsontext.Decoder) error {
	var item T
	return func(in *jsontext.Decoder) error {
		text, err := in.ReadValue()
		if err == nil {
			err = read(text, &item)
		}
		if err != nil {
			return err
		}
		return use(&item)
	}
}
