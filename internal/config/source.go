package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/internal/sources"
	"tidemark/offsets"
	"tidemark/store/apptable"
)

// Source is the settings of a place outside Kafka where consumers keep their offsets.
type Source struct {
	Name      string        `yaml:"name"`
	Timeout   time.Duration `yaml:"timeout"`
	ZooKeeper string        `yaml:"zookeeper"` // like zookeeper.connect
	Database  Secret        `yaml:"database"`
	Query     string        `yaml:"query"`
	Offset    string        `yaml:"offset"`
}

func buildSources(settings []Source) ([]*sources.Source, error) {
	built := make([]*sources.Source, len(settings))
	for i, s := range settings {
		if !plainName.MatchString(s.Name) || slices.ContainsFunc(settings[:i], func(other Source) bool { return other.Name == s.Name }) {
			return nil, fmt.Errorf("source %d %s", i+1, needsName)
		}
		var err error
		if built[i], err = s.build(cmp.Or(s.Timeout, 5*time.Second)); err != nil {
			return nil, fmt.Errorf("source %s: %w", s.Name, err)
		}
	}
	return built, nil
}

func (s Source) build(timeout time.Duration) (*sources.Source, error) {
	switch {
	case timeout < time.Millisecond:
		return nil, errors.New("its timeout is not a length of time like 5s")
	case s.ZooKeeper != "" && string(s.Database)+s.Query+s.Offset == "":
		servers, chroot, _ := strings.Cut(strings.ReplaceAll(s.ZooKeeper, " ", ""), "/")
		return sources.New(s.Name, offsets.ZooKeeper, timeout, sources.ZooKeeper(strings.Split(servers, ","), chroot)), nil
	case s.ZooKeeper != "" || s.Database == "" || s.Query == "":
		return nil, errors.New("give it zookeeper, or else database, query and offset")
	case s.Offset != "next" && s.Offset != "last-read": // a guess would be off by one record
		return nil, errors.New("say what its numbers are, with offset: next or offset: last-read")
	}
	table := &apptable.Table{Query: s.Query, LastRead: s.Offset == "last-read"}
	return sources.New(s.Name, offsets.SQL, timeout, table.Read), table.Open(string(s.Database), timeout)
}
