package notify

import (
	"fmt"
	"net/url"
	"sort"
	"strings"
	"unicode"

	"tidemark/internal/human"
	"tidemark/offsets/alert"
)

// Bounds in bytes on the parts of a message, so that one item always fits. Kafka lets a group's name run to 32,767.
const (
	maxName = 255
	maxText = 1000
	maxLink = 2000
)

// zeroWidthSpace breaks up what a chat would take for markup, and cannot be seen.
const zeroWidthSpace = "\u200b"

// oneLine makes text one line of valid UTF-8, of at most limit bytes.
func oneLine(text string, limit int) string {
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\ufffd"), isBlank), " ")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}

func title(notice *alert.Notice) string {
	return fmt.Sprintf("Tidemark, cluster %s: %s", oneLine(notice.Cluster, maxName), oneLine(notice.Rule, 2*maxName))
}

// describe words an item, without its state and its links.
func describe(item alert.Item) string {
	text := oneLine(item.Group, maxName) + " " + oneLine(item.Text, maxText)
	if item.Team != "" {
		text += " Team: " + oneLine(item.Team, maxName) + "."
	}
	return strings.TrimSpace(text)
}

// summary words an item that stands alone, as the title of an incident.
func summary(notice *alert.Notice, item alert.Item) string {
	subject := "Cluster " + oneLine(notice.Cluster, maxName)
	if item.Group != "" {
		subject = oneLine(item.Group, maxName) + " on " + oneLine(notice.Cluster, maxName)
	}
	return subject + ": " + oneLine(item.Text, maxText)
}

func andMore(notice *alert.Notice) string { return "and " + human.Number(notice.More) + " more" }

// severity is in words that PagerDuty requires, and that are usual in Alertmanager's routes.
func severity(state alert.State) string {
	switch state {
	case alert.StateTest:
		return "info"
	case alert.StateEvent:
		return "warning"
	default:
		return "critical"
	}
}

type link struct{ label, url string }

// links returns those that an item has: to its page, and to its runbook.
func links(item alert.Item) (found []link) {
	for _, l := range []link{{"Open", webURL(item.URL)}, {"Runbook", webURL(item.Runbook)}} {
		if l.url != "" {
			found = append(found, l)
		}
	}
	return found
}

var escapeDelimiters = strings.NewReplacer("<", "%3C", ">", "%3E", "|", "%7C", " ", "%20")

// webURL returns a URL that is safe to embed, or nothing if it is not one of the web. One that is too long leads to its folder,
// which for a group's page is the list of groups.
func webURL(text string) string {
	address, ok := parseURL(text, "https", "http")
	if !ok {
		return ""
	}
	for _, candidate := range []*url.URL{address, address.ResolveReference(&url.URL{Path: "."})} {
		if escaped := escapeDelimiters.Replace(candidate.String()); len(escaped) <= maxLink {
			return escaped
		}
	}
	return ""
}

// fit renders a notice as JSON of at most limit bytes. It leaves out the last items if it must, and counts them.
func fit[Body any](notice *alert.Notice, limit int, render func(*alert.Notice) Body) Body {
	without := func(omitted int) Body {
		shown := *notice
		shown.Items, shown.More = notice.Items[:len(notice.Items)-omitted], notice.More+omitted
		return render(&shown)
	}
	return without(sort.Search(len(notice.Items), func(omitted int) bool { return len(encode(without(omitted))) <= limit }))
}
