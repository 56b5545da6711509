package notify

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "tidemark/internal/testenv"
	"tidemark/offsets/alert"
)

func slackText(t *testing.T, notice *alert.Notice) string {
	t.Helper()
	body := decode[map[string]string](t, posted(t, alert.Slack, notice))
	Equal(t, "fields", len(body), 1)
	return body["text"]
}

func TestSlackGetsALineForEachItem(t *testing.T) {
	unowned := alert.Item{State: alert.StateResolved, Group: "my_eu_app", Text: "It is back.", URL: groupURL}
	notice := noticeOf(billing(alert.StateFiring), unowned)
	notice.More = 1200
	Equal(t, "text", slackText(t, notice), "Tidemark, cluster east: Billing lags\n"+
		"[firing] billing Its lag is 12,000. Team: payments. <"+groupURL+"|Open> <"+runbookURL+"|Runbook>\n"+
		"[resolved] my_eu_app It is back. <"+groupURL+"|Open>\n"+
		"and 1,200 more")
}

func TestNamesAreNoMarkupInSlack(t *testing.T) {
	for name, want := range map[string]string{
		"<!channel> & @here":   "&lt;!channel&gt; &amp; @\u200bhere",
		"[a](https://b.test)":  "[a]\u200b(https:\u200b//b.test)",
		"*a* ~b~ `c` __d__":    "∗a∗ ∼b∼ ˋcˋ __d＿＿",
		"billing-* _schemas_1": "billing-* _schemas_1",
	} {
		Equal(t, name, escapeSlack(name), want)
	}
	item := billing(alert.StateFiring)
	item.Runbook = "https://wiki.test/?a=|b> <!here"
	Contains(t, slackText(t, noticeOf(item)), " <https://wiki.test/?a=%7Cb%3E%20%3C!here|Runbook>")
	item.Runbook = "!here"
	Equal(t, "links", strings.Count(slackText(t, noticeOf(item)), "<"), 1)
}

func TestNoTextAddsALineOrALinkInSlack(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("<>|@\n\r\u2028 a"))))
	rapid.Check(t, func(t *rapid.T) {
		notice := noticeOf(alert.Item{
			Group: text.Draw(t, "group"), Text: text.Draw(t, "text"), Team: text.Draw(t, "team"), URL: groupURL,
		})
		notice.Rule = text.Draw(t, "rule")
		got := newSlackMessage(notice).Text
		for _, mark := range []string{"\n", "<", ">"} {
			if strings.Count(got, mark) != 1 {
				t.Fatalf("%q in %q", mark, got)
			}
		}
	})
}

func TestSlackCountsWhatDoesNotFit(t *testing.T) {
	Equal(t, "ordinary items", strings.Count(slackText(t, fullNotice(alert.StateFiring, 40)), "[firing]"), 50)
	notice := fullNotice(alert.StateFiring, 32_000)
	notice.More = 7
	text := slackText(t, notice)
	shown := strings.Count(text, "[firing]")
	if len(text) > 40_000 || shown == 0 {
		t.Fatalf("%d items in %d bytes", shown, len(text))
	}
	Contains(t, text, fmt.Sprintf("\nand %d more", 57-shown), "é… é", "<https://tidemark.test/|Open>")
	Equal(t, "items left in the notice", len(notice.Items), 50)
}
