package notify

import (
	"context"
	"strings"

	"tidemark/offsets/alert"
)

// teamsLimit leaves room below the "about 28 KB" that Teams takes, which counts what the workflow adds.
// A workflow answers 202 before it posts, so we would never learn that a card was too large.
const teamsLimit = 20_000

// teams posts an Adaptive Card to the webhook of a workflow.
type teams struct{ poster }

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string       `json:"contentType"`
	Content     adaptiveCard `json:"content"`
}

type adaptiveCard struct {
	Schema  string          `json:"$schema"`
	Type    string          `json:"type"`
	Version string          `json:"version"`
	Body    []richTextBlock `json:"body"`
}

// richTextBlock, unlike a TextBlock, does not read its text as Markdown.
type richTextBlock struct {
	Type    string    `json:"type"`
	Inlines []textRun `json:"inlines"`
}

type textRun struct {
	Type         string  `json:"type"`
	Text         string  `json:"text"`
	Weight       string  `json:"weight,omitempty"`
	Color        string  `json:"color,omitempty"`
	SelectAction openURL `json:"selectAction,omitzero"`
}

type openURL struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

var teamsColors = map[alert.State]string{alert.StateFiring: "attention", alert.StateResolved: "good", alert.StateEvent: "warning"}

func newTeams(to alert.Endpoint) (Sender, error) {
	p, err := newPoster(to)
	return teams{p}, err
}

func (t teams) Send(ctx context.Context, id string, notice *alert.Notice) error {
	return t.post(ctx, id, fit(notice, teamsLimit, newTeamsMessage))
}

func newTeamsMessage(notice *alert.Notice) teamsMessage {
	body := []richTextBlock{paragraph(textRun{Text: title(notice), Weight: "bolder"})}
	for _, item := range notice.Items {
		runs := []textRun{{Text: "[" + string(item.State) + "] ", Color: teamsColors[item.State]}, {Text: describe(item)}}
		for _, l := range links(item) {
			runs = append(runs, textRun{Text: " · "}, textRun{Text: l.label, SelectAction: openURL{Type: "Action.OpenUrl", URL: l.url}})
		}
		body = append(body, paragraph(runs...))
	}
	if notice.More > 0 {
		body = append(body, paragraph(textRun{Text: andMore(notice)}))
	}
	return teamsMessage{Type: "message", Attachments: []teamsAttachment{{
		ContentType: "application/vnd.microsoft.card.adaptive",
		Content: adaptiveCard{
			Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.2", Body: body,
		},
	}}}
}

// Even a TextRun expands {{DATE(...)}}, and Teams looks in it for <at> mentions.
var escapeTeams = strings.NewReplacer("{", "{"+zeroWidthSpace, "<", "<"+zeroWidthSpace)

func paragraph(runs ...textRun) richTextBlock {
	for i := range runs {
		runs[i].Type, runs[i].Text = "TextRun", escapeTeams.Replace(runs[i].Text)
	}
	return richTextBlock{Type: "RichTextBlock", Inlines: runs}
}
