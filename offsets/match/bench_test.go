package match

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// BenchmarkMatch times one record that does not match, of the shape that the search of internal/bench reads.
func BenchmarkMatch(b *testing.B) {
	const layout = `{"id":%d,"trace":"%016x%016x","customer":"cust-%06d","status":"paid","amount":%d.%02d,"currency":"EUR",` +
		`"item":{"sku":"SKU-%05d","quantity":%d},"source":"checkout-service","agent":"Mozilla/5.0 (X11; Linux x86_64)","note":"%s"}`
	notes := [][2]string{{"plain", "leave the parcel at the front desk"}, {"escaped", `f\u00fcr \"Zo\u00eb\" at the front desk`}}
	for _, note := range notes {
		random, keys, values := rand.New(rand.NewPCG(1, 2)), make([][]byte, 1024), make([][]byte, 1024)
		for i := range values {
			keys[i] = fmt.Append(nil, "order-", 1_000_000+i)
			values[i] = fmt.Appendf(nil, layout, 1_000_000+i, random.Uint64(), random.Uint64(), random.IntN(1e6),
				random.IntN(1000), random.IntN(100), random.IntN(1e5), 1+random.IntN(9), note[1])
		}
		for _, c := range []struct {
			name string
			Pattern
		}{
			{"text", Pattern{Text: "NEEDLE-7f3a9c"}},
			{"any-case", Pattern{Text: "needle-7f3a9c", IgnoreCase: true}},
			{"regex", Pattern{Mode: "regex", Text: "NEEDLE-[0-9a-f]+"}},
			{"any-case-regex", Pattern{Mode: "regex", Text: "needle-[0-9a-f]+", IgnoreCase: true}},
			{"field", Pattern{Mode: "field", Text: "note=NEEDLE-7f3a9c"}},
			{"short-number", Pattern{Mode: "field", Text: "item.quantity=42"}},
			{"long-number", Pattern{Mode: "field", Text: "id=7654321"}},
			{"exists", Pattern{Mode: "field", Text: "refund"}},
			{"greater", Pattern{Mode: "field", Text: "amount>5000"}},
		} {
			b.Run(note[0]+"/"+c.name, func(b *testing.B) {
				m, err := c.Compile()
				for i := 0; b.Loop(); i++ {
					if err != nil || m.Match(keys[i%1024], values[i%1024], nil) {
						b.Fatal("it matched, or failed:", err)
					}
				}
			})
		}
	}
}
