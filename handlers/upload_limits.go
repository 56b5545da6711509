package handlers

import (
	"encoding/json/jsontext"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/files"
	"tidemark/offsets/format"
)

// bodyLimit says what a route takes.
type bodyLimit struct {
	size     int64
	withFile bool                  // an offset file comes on top of that size
	tooLarge error                 // for the user
	check    func(io.Reader) error // if set, looks at a body that is not small before it is parsed
}

const maxJSONBody = 16 << 20

var (
	// Anyone may send these, so they take no space on disk.
	accountForm = bodyLimit{size: smallBody, tooLarge: usererr.Invalid.Errorf("The form is larger than 64 KiB.")}
	pageForm    = bodyLimit{size: 4 << 20, tooLarge: usererr.Invalid.Errorf("The form is larger than 4 MiB.")}
	// It may hold a new file, and the last one in base64.
	descriptorForm = bodyLimit{size: 3 * format.MaxDescriptorSize, tooLarge: format.ErrDescriptorTooLarge}
	offsetFileForm = bodyLimit{size: 1 << 20, withFile: true, tooLarge: files.ErrTooLarge}
	offsetFileBody = bodyLimit{withFile: true, tooLarge: files.ErrTooLarge}
	jsonBody       = bodyLimit{
		size: maxJSONBody, tooLarge: usererr.Invalid.Errorf("The request is larger than 16 MiB."), check: countValues,
	}
)

// most is the limit for a body of which nothing is known yet.
func (l bodyLimit) most() int64 {
	if l.withFile {
		return l.size + files.MaxSnapshotSize
	}
	return l.size
}

// sizeFor is the limit for a body that starts with some bytes.
func (l bodyLimit) sizeFor(start []byte) int64 {
	if l.withFile {
		return l.size + files.SizeLimit(string(start))
	}
	return l.size
}

func (l bodyLimit) refusal() error { return tooLarge(l.tooLarge) }

func tooLarge(cause error) error {
	return echo.NewHTTPError(http.StatusRequestEntityTooLarge).SetInternal(cause)
}

// A request that is full of offsets, the shortest rows there are, has some 330,000 objects and 1,650,000 values.
const (
	maxJSONObjects = 400_000
	maxJSONValues  = 2_000_000
)

// countValues refuses JSON like [{},{},{}]. Huma makes a map of each object and an error of each missing field,
// which comes to gigabytes within the limit on size.
func countValues(body io.Reader) error {
	tokens := jsontext.NewDecoder(body, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for objects, values := 0, 0; objects <= maxJSONObjects && values <= maxJSONValues; {
		token, err := tokens.ReadToken()
		if err != nil {
			return nil //nolint:nilerr // It is the end, or a fault that huma words.
		}
		parent, length := tokens.StackIndex(tokens.StackDepth())
		switch kind := token.Kind(); {
		case kind == '{':
			objects, values = objects+1, values+1
		case kind == '}' || kind == ']':
		case parent != '{' || length%2 == 0: // it is no key
			values++
		}
	}
	return tooLarge(usererr.Invalid.Errorf("The request has more than %s JSON objects, or %s values. Send many offsets as a file.",
		human.Number(maxJSONObjects), human.Number(maxJSONValues)))
}
