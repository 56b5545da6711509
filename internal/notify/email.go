package notify

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	netmail "net/mail"
	"strings"

	"github.com/wneessen/go-mail"

	"tidemark/internal/human"
	"tidemark/offsets/alert"
)

const (
	maxRecipients = 50  // a server must take 100
	maxAddress    = 320 // with its display name
	maxSubject    = 200
)

// email sends a notice as one plain-text message.
type email struct {
	server smtpServer
	from   *netmail.Address
	to     []*netmail.Address
}

func newEmail(to alert.Endpoint) (Sender, error) {
	server, err := parseSMTPServer(to.URL)
	if err != nil {
		return nil, err
	}
	from, ok := parseAddress(to.From)
	if !ok {
		return nil, invalid("from", "Give one address to send from, like tidemark@example.com.")
	}
	if len(to.To) == 0 || len(to.To) > maxRecipients {
		return nil, invalid("to", "Give from 1 to %d addresses to send to.", maxRecipients)
	}
	sender := email{server: server, from: from}
	for i, text := range to.To {
		recipient, ok := parseAddress(text)
		if !ok {
			return nil, invalid("to", "Recipient %d is not one address, like oncall@example.com.", i+1)
		}
		sender.to = append(sender.to, recipient)
	}
	return sender, nil
}

func parseAddress(text string) (*netmail.Address, bool) {
	address, err := netmail.ParseAddress(strings.TrimSpace(text))
	return address, err == nil && len(text) <= maxAddress
}

func (e email) Send(ctx context.Context, id string, notice *alert.Notice) error {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.FromMailAddress(e.from)
	message.ToMailAddress(e.to...)
	message.Subject(emailSubject(notice))
	message.SetDateWithValue(notice.Time)
	message.SetMessageIDWithValue(e.messageID(id, notice))
	message.SetGenHeader("Auto-Submitted", "auto-generated") // so that nobody's out-of-office reply answers it
	message.SetBodyString(mail.TypeTextPlain, emailBody(notice))
	return e.server.send(ctx, message)
}

// messageID is the same on each attempt, so that a mailbox can drop a second copy. The hash sets apart two installations' ids.
func (e email) messageID(id string, notice *alert.Notice) string {
	if id == "" {
		id = rand.Text()
	}
	hash := sha256.Sum256(encode(notice))
	domain := e.from.Address[strings.LastIndex(e.from.Address, "@")+1:]
	return fmt.Sprintf("%s.%x@%s", id, hash[:6], domain)
}

func emailSubject(notice *alert.Notice) string {
	counts := map[alert.State]int{}
	var groups, states []string
	for _, item := range notice.Items {
		counts[item.State]++
		if item.Group != "" {
			groups = append(groups, oneLine(item.Group, maxName))
		}
	}
	for _, state := range []alert.State{alert.StateFiring, alert.StateEvent, alert.StateResolved, alert.StateTest} {
		if counts[state] > 0 {
			states = append(states, string(state))
		}
	}
	subject := fmt.Sprintf("[%s] %s", strings.Join(states, ", "), title(notice))
	if len(groups) > 0 {
		subject += " (" + human.List(groups, len(groups)+notice.More) + ")"
	}
	// A mail client would decode =?...?= in a name as an encoded word.
	return oneLine(strings.ReplaceAll(subject, "=?", "="+zeroWidthSpace+"?"), maxSubject)
}

func emailBody(notice *alert.Notice) string {
	paragraphs := []string{title(notice)}
	for _, item := range notice.Items {
		lines := []string{fmt.Sprintf("[%s] %s", item.State, describe(item))}
		if !item.Since.IsZero() {
			lines = append(lines, "Since: "+human.Time(item.Since))
		}
		for _, l := range links(item) {
			lines = append(lines, l.label+": "+l.url)
		}
		paragraphs = append(paragraphs, strings.Join(lines, "\n"))
	}
	if notice.More > 0 {
		paragraphs = append(paragraphs, andMore(notice))
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}
