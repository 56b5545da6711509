package mirror

import (
	"slices"
	"strings"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
)

const maxMappings = 1000

// Mapping gives a topic another name. A * in From stands for any text, which takes the place of the * in To.
type Mapping struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (m Mapping) String() string { return m.From + "=" + m.To }

// rename returns the topic's new name, if the mapping matches it.
func (m Mapping) rename(topic string) (name string, matches bool) {
	prefix, suffix, isPattern := strings.Cut(m.From, "*")
	if !isPattern {
		return m.To, topic == m.From
	}
	rest, hasPrefix := strings.CutPrefix(topic, prefix)
	rest, hasSuffix := strings.CutSuffix(rest, suffix)
	return strings.Replace(m.To, "*", rest, 1), hasPrefix && hasSuffix && rest != ""
}

// spelledOut counts the characters of From besides its *. A whole name has more than any pattern that matches it.
func (m Mapping) spelledOut() int { return len(m.From) - strings.Count(m.From, "*") }

// TopicMap renames topics. Where several of its mappings match one, that which spells out the most of its name counts.
type TopicMap []Mapping

// ParseTopicMap reads mappings like "orders=east.orders" and "*=east.*".
func ParseTopicMap(texts []string) (TopicMap, error) {
	if len(texts) > maxMappings {
		return nil, usererr.Invalid.Errorf("That is more than %s mappings. One with a * covers many topics.", human.Number(maxMappings))
	}
	var all TopicMap
	for _, text := range texts {
		m, err := parseMapping(text)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(all, func(earlier Mapping) bool { return earlier.From == m.From })
		if i < 0 {
			all = append(all, m)
		} else if all[i] != m {
			return nil, usererr.Invalid.Errorf("%s is mapped twice: to %s, and to %s.", m.From, all[i].To, m.To)
		}
	}
	return all, nil
}

func parseMapping(text string) (Mapping, error) {
	from, to, _ := strings.Cut(text, "=")
	m := Mapping{strings.TrimSpace(from), strings.TrimSpace(to)}
	if m.From == "" || m.To == "" {
		return m, usererr.Invalid.Errorf("%.260q is not a mapping. Write FROM=TO, like orders=east.orders or *=east.*", text)
	}
	if stars := strings.Count(m.From, "*"); stars > 1 || stars != strings.Count(m.To, "*") {
		return m, usererr.Invalid.Errorf("%.260q needs one * on each side, or none.", text)
	}
	for _, side := range []string{m.From, m.To} {
		if offsets.CheckTopicName(strings.Replace(side, "*", "x", 1)) != nil {
			return m, usererr.Invalid.Errorf(
				"%.260q names no topic: those have 1 to 249 letters, digits, dots, dashes and underscores.", side,
			)
		}
	}
	return m, nil
}

// Strings undoes ParseTopicMap.
func (tm TopicMap) Strings() (texts []string) {
	for _, m := range tm {
		texts = append(texts, m.String())
	}
	return texts
}

// Rename returns a topic's new name, which is its own if no mapping matches.
func (tm TopicMap) Rename(topic string) (string, error) {
	var best, rival *Mapping
	name := topic
	for i := range tm {
		switch renamed, matches := tm[i].rename(topic); {
		case !matches:
		case best == nil || tm[i].spelledOut() > best.spelledOut():
			best, rival, name = &tm[i], nil, renamed
		case tm[i].spelledOut() == best.spelledOut() && renamed != name:
			rival = &tm[i]
		}
	}
	if rival != nil {
		return "", usererr.Invalid.Errorf("Both %s and %s match topic %s. Add a mapping for that topic alone.", best, rival, topic)
	}
	return name, offsets.CheckTopicName(name)
}

// RenameAll returns the new name of each of some distinct topics. It refuses a mapping that matches none, which may be mistyped,
// and two topics that would share a name.
func (tm TopicMap) RenameAll(topics []string) (map[string]string, error) {
	for _, m := range tm {
		if !slices.ContainsFunc(topics, func(topic string) bool { _, matches := m.rename(topic); return matches }) {
			return nil, usererr.Invalid.Errorf("%s matches none of the chosen topics: %s.", m, human.List(topics, len(topics)))
		}
	}
	names, takenBy := make(map[string]string, len(topics)), make(map[string]string, len(topics))
	for _, topic := range topics {
		name, err := tm.Rename(topic)
		if err != nil {
			return nil, err
		}
		if other, taken := takenBy[name]; taken {
			return nil, usererr.Invalid.Errorf(
				"The offsets of both %s and %s would go to %s. Map one of them to another topic, or leave it out.", other, topic, name,
			)
		}
		names[topic], takenBy[name] = name, topic
	}
	return names, nil
}
