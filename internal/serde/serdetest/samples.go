// Package serdetest has records that real serializers wrote, and a stand-in for a schema registry that knows their schemas.
package serdetest

import (
	_ "embed"
	"encoding/json"
	"testing"

	"tidemark/offsets/record"
)

//go:embed testdata/samples.json
var samplesJSON []byte

// Samples is what testdata/make.py has written.
type Samples struct {
	Schemas       []Version
	Records       map[string]*record.Record
	DescriptorSet []byte // of testdata/shop.proto, without its imports
}

// Load returns the samples.
func Load(t testing.TB) (s Samples) {
	t.Helper()
	if err := json.Unmarshal(samplesJSON, &s); err != nil {
		t.Fatal(err)
	}
	return s
}
