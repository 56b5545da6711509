package notify

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"tidemark/offsets/alert"
)

// slackLimit is the number of characters after which Slack cuts a message off.
const slackLimit = 40_000

// slack posts to an incoming webhook. It sends only "text", which the chats that imitate Slack's webhooks also take.
type slack struct{ poster }

type slackMessage struct {
	Text string `json:"text"`
}

func newSlack(to alert.Endpoint) (Sender, error) {
	p, err := newPoster(to)
	return slack{p}, err
}

func (s slack) Send(ctx context.Context, id string, notice *alert.Notice) error {
	return s.post(ctx, id, fit(notice, slackLimit, newSlackMessage))
}

func newSlackMessage(notice *alert.Notice) slackMessage {
	lines := []string{escapeSlack(title(notice))}
	for _, item := range notice.Items {
		parts := []string{escapeSlack(fmt.Sprintf("[%s] %s", item.State, describe(item)))}
		for _, l := range links(item) {
			parts = append(parts, "<"+l.url+"|"+l.label+">")
		}
		lines = append(lines, strings.Join(parts, " "))
	}
	if notice.More > 0 {
		lines = append(lines, andMore(notice))
	}
	return slackMessage{Text: strings.Join(lines, "\n")}
}

var (
	slackLinksAndMentions = strings.NewReplacer(
		"&", "&amp;", "<", "&lt;", ">", "&gt;",
		"@", "@"+zeroWidthSpace, "](", "]"+zeroWidthSpace+"(", "://", ":"+zeroWidthSpace+"//",
		"`", "ˋ", // a block of code runs on over lines, so even one mark may find its pair
	)
	closingUnderscore = regexp.MustCompile(`_+([^\pL\pN_]|$)`)
)

// escapeSlack keeps a line from linking, calling anybody or changing its style. Slack has no escape for the marks of style,
// so those that could form a pair give way to look-alikes. An underscore inside a word is no such mark.
func escapeSlack(line string) string {
	for mark, lookAlike := range map[string]string{"*": "∗", "~": "∼"} {
		if strings.Count(line, mark) > 1 {
			line = strings.ReplaceAll(line, mark, lookAlike)
		}
	}
	if strings.Count(line, "_") > 1 {
		line = closingUnderscore.ReplaceAllStringFunc(line, func(run string) string { return strings.ReplaceAll(run, "_", "＿") })
	}
	return slackLinksAndMentions.Replace(line)
}
