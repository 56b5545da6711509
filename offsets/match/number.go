package match

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
)

// number is a decimal of any size, kept exact: sign × 0.digits × 10^exponent.
type number struct {
	sign     int    // -1, 0 or 1
	digits   string // with no zero at either end
	exponent int64
}

// parseNumber reads a number as JSON or a person writes it.
func parseNumber(text string) (n number, ok bool) {
	text, negative := strings.CutPrefix(text, "-")
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		exponent, err := strconv.ParseInt(text[i+1:], 10, 48)
		if err != nil {
			return number{}, false
		}
		text, n.exponent = text[:i], exponent
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	if digits == "" || strings.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }) {
		return number{}, false
	}
	digits = strings.TrimLeft(digits, "0")
	if digits == "" {
		return number{}, true
	}
	n.sign, n.digits, n.exponent = 1, strings.TrimRight(digits, "0"), n.exponent+int64(len(digits)-len(fraction))
	if negative {
		n.sign = -1
	}
	return n, true
}

func (n number) compare(other number) int {
	if n.sign != other.sign {
		return cmp.Compare(n.sign, other.sign)
	}
	return n.sign * cmp.Or(cmp.Compare(n.exponent, other.exponent), strings.Compare(n.digits, other.digits))
}

// containsAlone reports whether data holds some digits with no other next to them but zeros.
func containsAlone(data, digits []byte) bool {
	isSignificant := func(i int) bool { return 0 <= i && i < len(data) && '1' <= data[i] && data[i] <= '9' }
	for at := 0; ; at++ {
		i := bytes.Index(data[at:], digits)
		if i < 0 {
			return false
		}
		at += i
		if !isSignificant(at-1) && !isSignificant(at+len(digits)) {
			return true
		}
	}
}

// containsAcrossPoint reports whether data holds some digits with a decimal point among them, as 4.2e1 holds 42.
func containsAcrossPoint(data, digits []byte) bool {
	for at := 0; len(digits) > 1; at++ {
		i := bytes.IndexByte(data[at:], '.')
		if i < 0 {
			break
		}
		at += i
		for n := 1; n < len(digits) && n <= at; n++ {
			if data[at-1] == digits[n-1] && bytes.HasSuffix(data[:at], digits[:n]) && bytes.HasPrefix(data[at+1:], digits[n:]) {
				return true
			}
		}
	}
	return false
}
