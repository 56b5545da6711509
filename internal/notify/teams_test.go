package notify

import (
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	. "tidemark/internal/testenv"
	"tidemark/offsets/alert"
)

// cardSchema is schemas/1.2.0/adaptive-card.json of github.com/microsoft/AdaptiveCards, unchanged.
func cardSchema(t *testing.T) *jsonschema.Schema {
	schema, err := jsonschema.NewCompiler().Compile("testdata/third_party/adaptive-card-1.2.0.json")
	Check(t, err)
	return schema
}

// postedCard checks the envelope that a workflow expects, and the card in it against Microsoft's schema. It returns the body.
func postedCard(t *testing.T, notice *alert.Notice) string {
	t.Helper()
	body := posted(t, alert.Teams, notice)
	message := decode[map[string]any](t, body)
	Equal(t, "type", message["type"], "message")
	attachments := message["attachments"].([]any)
	Equal(t, "attachments", len(attachments), 1)
	attachment := attachments[0].(map[string]any)
	Equal(t, "content type", attachment["contentType"], "application/vnd.microsoft.card.adaptive")
	Check(t, cardSchema(t).Validate(attachment["content"]))
	return body
}

func TestTeamsGetsAValidCard(t *testing.T) {
	for _, state := range []alert.State{alert.StateFiring, alert.StateResolved, alert.StateEvent, alert.StateTest} {
		Contains(t, postedCard(t, noticeOf(billing(state), alert.Item{State: state, Text: "Kafka cannot be read."})),
			"Tidemark, cluster east: Billing lags", "["+string(state)+"]", "billing Its lag is 12,000. Team: payments.",
			`{"type":"Action.OpenUrl","url":"`+groupURL+`"}`, `{"type":"Action.OpenUrl","url":"`+runbookURL+`"}`)
	}
}

func TestTheCardSchemaRefusesAWrongCard(t *testing.T) {
	card := string(encode(newTeamsMessage(noticeOf(billing(alert.StateFiring))).Attachments[0].Content))
	for right, wrong := range map[string]string{"attention": "red", "selectAction": "action", "inlines": "runs"} {
		if cardSchema(t).Validate(decode[any](t, strings.ReplaceAll(card, right, wrong))) == nil {
			t.Errorf("the schema takes %s for %s", wrong, right)
		}
	}
}

func TestNamesAreNoMarkupInTeams(t *testing.T) {
	item := billing(alert.StateFiring)
	item.Group, item.Runbook = "**a** <at>b</at> {{DATE(2027-01-02T03:04:05Z)}}", "javascript:a()"
	for _, block := range decode[teamsMessage](t, postedCard(t, noticeOf(item))).Attachments[0].Content.Body {
		Equal(t, "type", block.Type, "RichTextBlock") // of which the schema says: "Markdown is not supported."
		for _, run := range block.Inlines {
			if strings.Contains(run.Text, "<at>") || strings.Contains(run.Text, "{{") || run.SelectAction.URL == item.Runbook {
				t.Errorf("markup in %+v", run)
			}
		}
	}
}

func TestTeamsCountsWhatDoesNotFit(t *testing.T) {
	worst := fullNotice(alert.StateFiring, 40)
	escaped := strings.Repeat("<", 32_000) // which takes nine bytes in a card
	worst.Rule, worst.Items[0].Group, worst.Items[0].Team = escaped, escaped, escaped
	for _, notice := range []*alert.Notice{fullNotice(alert.StateFiring, 40), fullNotice(alert.StateFiring, 32_000), worst} {
		body := postedCard(t, notice)
		shown := strings.Count(body, "[firing]")
		if len(body) > 20_000 || shown == 0 {
			t.Fatalf("%d items in %d bytes", shown, len(body))
		}
		Contains(t, body, fmt.Sprintf(`"and %d more"`, 50-shown))
	}
}
