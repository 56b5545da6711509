package jsonline

import "strings"

// Members calls use with the key and the value of each member of a valid JSON object, strings without their quotes.
// It is for objects with no escape, space or nesting. On any other it returns false, as it does once use has.
func Members(object string, use func(key, value string) bool) bool {
	rest, isObject := strings.CutPrefix(object, "{")
	if !isObject || strings.Contains(object, `\`) {
		return false
	}
	for rest[0] == '"' {
		end := 1 + strings.IndexByte(rest[1:], '"')
		if rest[end+1] != ':' {
			return false
		}
		value, after, plain := cutValue(rest[end+2:])
		if !plain || !use(rest[1:end], value) {
			return false
		}
		rest = strings.TrimPrefix(after, ",")
	}
	return rest == "}"
}

// cutValue cuts a string, number or literal off the rest of an object.
func cutValue(text string) (value, rest string, plain bool) {
	if text[0] == '"' {
		end := 1 + strings.IndexByte(text[1:], '"')
		return text[1:end], text[end+1:], true
	}
	end := 0
	for text[end] > ' ' && text[end] != ',' && text[end] != '}' && text[end] != '{' && text[end] != '[' {
		end++
	}
	return text[:end], text[end:], text[end] == ',' || text[end] == '}'
}
