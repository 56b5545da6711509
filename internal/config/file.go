package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// File is the YAML file.
type File struct {
	Clusters []Cluster `yaml:"clusters"`
	OIDC     *OIDC     `yaml:"oidc"`
	Alerting Alerting  `yaml:",inline"`
}

var unknownKey = regexp.MustCompile(`field (\S+) not found in type \S+`)

// Read reads the file. A key that it does not know is an error.
func Read(path string) (*File, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file File
	var document yaml.Node
	if err := cmp.Or(yaml.Unmarshal(content, &document), refuseTags(&document)); err != nil {
		return nil, fmt.Errorf("%s: %w%s", path, err, quotingHint(content))
	}
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	err = decoder.Decode(&file)
	if err == nil && !errors.Is(decoder.Decode(&yaml.Node{}), io.EOF) {
		err = errors.New("it holds more than one YAML document")
	}
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		err = errors.New(unknownKey.ReplaceAllString(wrong.Errors[0], "$1 is not a setting here"))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &file, nil
}

// refuseTags keeps YAML from taking a pattern like !test-* for a tag, which would drop it unseen.
func refuseTags(node *yaml.Node) error {
	if strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!") {
		return fmt.Errorf("line %d: YAML takes %s for a tag", node.Line, node.Tag)
	}
	for _, child := range node.Content {
		if err := refuseTags(child); err != nil {
			return err
		}
	}
	return nil
}

var unquotedPattern = regexp.MustCompile(`(?m)^[^#\n]*[-:,\[] *[!*][^\s"']*(\s|$)`)

func quotingHint(content []byte) string {
	if unquotedPattern.Match(content) {
		return "; put a pattern that starts with ! or * in quotes"
	}
	return ""
}
