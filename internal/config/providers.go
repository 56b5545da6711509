package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// providers are Kafka's config providers, by the names that a properties file gives them.
type providers map[string]provider

type provider struct {
	class  string
	params map[string]string
}

func (s settings) configProviders() providers {
	declared := providers{}
	for name := range strings.FieldsFuncSeq(s.take("config.providers"), func(r rune) bool { return r == ',' || r == ' ' }) {
		prefix := "config.providers." + name
		declared[name] = provider{class: s.take(prefix + ".class"), params: s.takeAll(prefix + ".param.")}
	}
	return declared
}

var reference = regexp.MustCompile(`\$\{([^}:]*):(?:([^}:]*):)?([^}]*)\}`) // ${provider:path:key}, where the path may be left out

// expand replaces the references in some properties. Where Java would leave one as it stands, and send it as a password, it is an error.
func (p providers) expand(s settings, keys *regexp.Regexp) (err error) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if !keys.MatchString(key) {
			continue
		}
		s[key] = reference.ReplaceAllStringFunc(s[key], func(text string) string {
			parts := reference.FindStringSubmatch(text)
			named, declared := p[parts[1]]
			if !declared && !slices.Contains([]string{"env", "file", "dir", "directory"}, parts[1]) {
				return text // a password may look like that
			}
			value, failure := named.lookUp(parts[2], parts[3])
			if failure != nil {
				err = cmp.Or(err, fmt.Errorf("%s: the config provider %s: %w", key, parts[1], failure))
			}
			return value
		})
		if strings.ContainsRune(s[key], utf8.RuneError) {
			err = cmp.Or(err, fmt.Errorf("%s is not in UTF-8; save the file so", key))
		}
	}
	return err
}

func (p provider) lookUp(path, key string) (string, error) {
	const kafkas = "org.apache.kafka.common.config.provider."
	switch p.class {
	case kafkas + "EnvVarConfigProvider", "io.strimzi.kafka.EnvVarConfigProvider":
		allowed, err := regexp.MatchString("^(?:"+cmp.Or(p.params["allowlist.pattern"], ".*")+")$", key)
		if err != nil || !allowed {
			return "", fmt.Errorf("its allowlist.pattern does not allow %s", key)
		}
		return fromEnvironment(key)
	case kafkas + "FileConfigProvider":
		if !p.allows(path) {
			return "", fmt.Errorf("%s is not in its allowed.paths", path)
		}
		file, err := loadProperties(path)
		if _, found := file[key]; err == nil && !found {
			err = fmt.Errorf("it has no %s", key)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		return file[key], nil
	case kafkas + "DirectoryConfigProvider":
		if path = filepath.Join(path, key); !p.allows(path) {
			return "", fmt.Errorf("%s is not in its allowed.paths", path)
		}
		return fromFile(path)
	case "":
		return "", errors.New("it needs to be in config.providers, and to have a class")
	}
	return "", fmt.Errorf("the class %s cannot be honoured; those for files, directories and variables can", p.class)
}

func (p provider) allows(path string) bool {
	allowed := p.params["allowed.paths"]
	return allowed == "" || slices.ContainsFunc(strings.Split(allowed, ","), func(folder string) bool {
		relative, err := filepath.Rel(strings.TrimSpace(folder), path)
		return err == nil && filepath.IsLocal(relative)
	})
}
