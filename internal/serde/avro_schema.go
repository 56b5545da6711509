package serde

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/twmb/avro"
)

// avroKind is a type of Avro's specification.
type avroKind uint8

const (
	avroNull avroKind = iota + 1
	avroBoolean
	avroInt
	avroLong
	avroFloat
	avroDouble
	avroString
	avroBytes
	avroFixed
	avroEnum
	avroRecord
	avroArray
	avroMap
	avroUnion
)

var avroKinds = map[string]avroKind{
	"null": avroNull, "boolean": avroBoolean, "int": avroInt, "long": avroLong, "float": avroFloat, "double": avroDouble,
	"string": avroString, "bytes": avroBytes, "fixed": avroFixed, "enum": avroEnum,
	"record": avroRecord, "error": avroRecord, "array": avroArray, "map": avroMap, "union": avroUnion,
}

// avroType is a type of an Avro schema, with the names in it resolved.
type avroType struct {
	kind        avroKind
	logical     string   // such as "date"
	name        string   // the full name of a record
	size, scale int      // of a fixed; of a decimal
	unit        avroTime // zero unless it is a time
	symbols     []string
	fields      []avroField
	element     *avroType // of an array or a map
	branches    []*avroType
	records     int // among the branches
}

type avroField struct {
	name   string
	member string // as JSON has it: quoted, and with a colon
	*avroType
}

// compileAvro takes a schema's sources, each after those that it refers to.
func compileAvro(sources []*source) (*avroType, error) {
	var cache avro.SchemaCache
	var compiled *avroType
	named := avroNames{}
	for _, s := range sources {
		text, err := relax(s.Schema)
		if err != nil {
			return nil, err
		}
		parsed, err := cache.Parse(text, avro.WithLaxNames(nil))
		if err != nil {
			return nil, err
		}
		if compiled, err = named.resolve(parsed.Root(), ""); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

// relax removes from a schema what a registry takes and the library may refuse, and which reading does not need:
// defaults, which need not fit their type, and the precision of decimals, which may be missing or wrong.
func relax(schema string) (string, error) {
	var drop func(any)
	drop = func(node any) {
		switch node := node.(type) {
		case map[string]any:
			delete(node, "default")
			if node["logicalType"] == "decimal" {
				relaxDecimal(node)
			}
			for _, child := range node {
				drop(child)
			}
		case []any:
			for _, child := range node {
				drop(child)
			}
		}
	}
	var tree any
	if err := json.Unmarshal([]byte(schema), &tree); err != nil {
		return "", err
	}
	drop(tree)
	text, err := json.Marshal(tree)
	return string(text), err
}

// relaxDecimal gives a decimal the least precision that its scale allows. With no usable scale it is just bytes.
func relaxDecimal(node map[string]any) {
	scale, isNumber := node["scale"].(float64)
	node["precision"] = max(scale, 1)
	if !isNumber && node["scale"] != nil || scale < 0 || !fitsDecimal(nil, int(scale)) {
		delete(node, "logicalType")
	}
}

// avroNames holds the named types that have been defined so far.
type avroNames map[string]*avroType

func fullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func (named avroNames) resolve(node *avro.SchemaNode, namespace string) (t *avroType, err error) {
	t = &avroType{kind: avroKinds[node.Type], size: node.Size, scale: node.Scale, symbols: node.Symbols}
	if node.OkLogicalType() {
		t.logical, t.unit = node.LogicalType, avroTimes[node.LogicalType]
	}
	switch t.kind {
	case avroNull, avroBoolean, avroInt, avroLong, avroFloat, avroDouble, avroString, avroBytes:
	case avroEnum, avroFixed:
		named[fullName(node.Namespace, node.Name)] = t
	case avroRecord:
		t.name = fullName(node.Namespace, node.Name)
		named[t.name] = t
		for i := range node.Fields {
			field, err := named.resolve(&node.Fields[i].Type, t.name[:max(strings.LastIndex(t.name, "."), 0)])
			if err != nil {
				return nil, err
			}
			var quoted jsonWriter
			quoted.string(node.Fields[i].Name)
			t.fields = append(t.fields, avroField{node.Fields[i].Name, string(quoted.out) + ":", field})
		}
	case avroArray:
		t.element, err = named.resolve(node.Items, namespace)
	case avroMap:
		t.element, err = named.resolve(node.Values, namespace)
	case avroUnion:
		for i := range node.Branches {
			branch, err := named.resolve(&node.Branches[i], namespace)
			if err != nil {
				return nil, err
			}
			t.branches = append(t.branches, branch)
			if branch.kind == avroRecord {
				t.records++
			}
		}
	default: // the name of a type
		if t = cmp.Or(named[fullName(namespace, node.Type)], named[node.Type]); t == nil {
			err = fmt.Errorf("it does not define %s", node.Type)
		}
	}
	return t, err
}
