package api

import (
	"encoding/json"
	"strconv"

	"tidemark/internal/jsonline"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// Each function here reads valid JSON from the server as encoding/json does. It takes the usual members itself, several times faster,
// and leaves a row with any other to that package.

// ReadMove reads a row of a plan.
func ReadMove(text []byte, m *Move) error {
	*m = Move{}
	numbers := new([4]int64)
	plain := jsonline.Members(string(text), func(key, value string) bool {
		switch key {
		case "from":
			return readOptional(value, &m.From, &numbers[0])
		case "to":
			return readOptional(value, &m.To, &numbers[1])
		case "after":
			return readOptional(value, &m.After, &numbers[2])
		case "change":
			return readOptional(value, &m.Change, &numbers[3])
		case "chosen":
			m.Chosen = value == "true"
		case "delete":
			m.Delete = value == "true"
		case "clamped":
			m.Clamped = value == "true"
		case "note":
			m.Note = value
		case "obstacle":
			m.Obstacle = reset.Obstacle(value)
		case "result":
			m.Result = reset.Result(value)
		case "cause":
			m.Cause = value
		default:
			return readPlace(key, value, &m.GroupPartition)
		}
		return true
	})
	if plain {
		return nil
	}
	return json.Unmarshal(text, m)
}

// ReadOffset reads the place and the offset of a snapshot's row, which come first. It passes over the rest.
func ReadOffset(text []byte, o *Offset) error {
	*o = Offset{}
	found := false
	jsonline.Members(string(text), func(key, value string) bool {
		if key != "offset" {
			return readPlace(key, value, &o.GroupPartition)
		}
		found = o.Topic != "" && readNumber(value, &o.Offset)
		return false
	})
	if found {
		return nil
	}
	return json.Unmarshal(text, o)
}

func readPlace(key, value string, row *offsets.GroupPartition) bool {
	switch key {
	case "group":
		row.Group = value
	case "topic":
		row.Topic = value
	case "partition":
		return readNumber(value, &row.ID)
	default:
		return false
	}
	return true
}

func readNumber[T int32 | int64](value string, n *T) bool {
	parsed, err := strconv.Atoi(value)
	*n = T(parsed)
	return err == nil && int(*n) == parsed
}

func readOptional(value string, n **int64, space *int64) bool {
	if value == "null" {
		return true
	}
	*n = space
	return readNumber(value, space)
}
