package notify

import (
	"cmp"
	"context"
	"crypto/x509"
	"net"
	"net/textproto"
	"net/url"
	"strings"
	"testing"

	. "tidemark/internal/testenv"
	"tidemark/offsets/alert"
)

func mailTo(t *testing.T, url string, to ...string) Sender {
	return sender(t, alert.Endpoint{Kind: alert.Email, URL: url, From: "Tidemark <" + MailFrom + ">", To: to})
}

func awaitMail(t *testing.T, server *Mail, count int) []Email {
	t.Helper()
	Eventually(t, "mail", func() bool { return len(server.Received()) >= count })
	Equal(t, "messages", len(server.Received()), count)
	return server.Received()
}

func TestEmailArrivesOverBothKindsOfTLS(t *testing.T) {
	t.Parallel()
	server, notice := StartMail(t), noticeOf(billing(alert.StateFiring))
	notice.More = 2
	for _, url := range []string{server.URL, server.TLSURL} {
		Check(t, mailTo(t, url, MailTo).Send(t.Context(), "12-345", notice))
	}
	got := awaitMail(t, server, 2)
	for _, message := range got {
		Equal(t, "recipient", message.Recipient, MailTo)
		Equal(t, "subject", message.Subject, "[firing] Tidemark, cluster east: Billing lags (billing and 2 more)")
		Contains(t, message.Header.Get("Received"), "ESMTPSA") // over TLS, and signed in
		Contains(t, message.Header.Get("Message-ID"), "<12-345.", "@mail.test>")
		Contains(t, message.Body, "[firing] billing Its lag is 12,000. Team: payments.", groupURL, "Runbook: "+runbookURL, "and 2 more")
	}
	Equal(t, "the id of a retry", got[0].Header.Get("Message-ID"), got[1].Header.Get("Message-ID"))
}

func TestEmailKeepsNamesOutOfItsHeaders(t *testing.T) {
	t.Parallel()
	server, notice := StartMail(t), fullNotice(alert.StateFiring, 32_000)
	notice.Rule = "=?utf-8?q?x?=\r\nX-Added: 1"
	notice.Items[0].Text = "one\r\n.\r\ntwo"
	Check(t, mailTo(t, server.URL, MailTo).Send(t.Context(), "", notice))
	got := awaitMail(t, server, 1)[0]
	Equal(t, "added header", got.Header.Get("X-Added"), "")
	Contains(t, got.Subject, "?utf-8?q?x?= X-Added: 1 (éé")
	Contains(t, got.Body, "one . two")
	Equal(t, "items", strings.Count(got.Body, "[firing]"), 50)
}

func TestEmailReachesTheOthersWhenARecipientIsGone(t *testing.T) {
	t.Parallel()
	server, notice := StartMail(t), noticeOf(billing(alert.StateFiring))
	err := mailTo(t, server.URL, "gone@mail.test").Send(t.Context(), "1", notice)
	wantFailure(t, err, false, "The mail server refused recipient 1 with 550 5.1.1.")
	err = mailTo(t, server.URL, MailTo, "gone@mail.test").Send(t.Context(), "2", notice)
	wantFailure(t, err, false, "The mail server refused recipient 2 with 550 5.1.1. It took the message for 1 of 2.")
	Equal(t, "recipient", awaitMail(t, server, 1)[0].Recipient, MailTo)
}

func TestEmailNeedsTheRightPasswordAndATrustedCertificate(t *testing.T) {
	t.Parallel()
	server, notice := StartMail(t), noticeOf(billing(alert.StateFiring))
	for _, address := range []string{server.URL, server.TLSURL} {
		wrong := strings.Replace(address, url.QueryEscape(MailPassword), "other-secret", 1)
		err := mailTo(t, wrong, MailTo).Send(t.Context(), "1", notice)
		wantFailure(t, err, false, "The mail server refused the sign-in with 535 5.7.8.")

		wary := mailTo(t, address, MailTo).(email)
		wary.server.tls.RootCAs = x509.NewCertPool()
		wantFailure(t, wary.Send(t.Context(), "1", notice), true, "certificate signed by unknown authority")
	}
}

// plainRelay serves one conversation without TLS, and then gives all that it was told. It answers a command with the reply
// that is given for its verb, or else accepts it.
func plainRelay(t *testing.T, replies map[string]string) (addr string, heard <-chan string) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	transcript := make(chan string, 1)
	go func() {
		var lines []string
		defer func() { transcript <- strings.Join(lines, "\n") }()
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		text := textproto.NewConn(conn)
		defer func() { _ = text.Close() }()
		for reply := "220 relay"; text.PrintfLine("%s", reply) == nil; {
			line, err := text.ReadLine()
			if err != nil {
				return
			}
			lines = append(lines, line)
			verb, _, _ := strings.Cut(line, " ")
			if verb == "DATA" {
				_ = text.PrintfLine("354 go on")
				body, _ := text.ReadDotLines()
				lines = append(lines, body...)
			}
			reply = cmp.Or(replies[verb], "250 ok")
		}
	}()
	return listener.Addr().String(), transcript
}

func TestEmailIsInTheClearOnlyOnRequest(t *testing.T) {
	notice := noticeOf(billing(alert.StateFiring))
	for _, user := range []string{"", "user:secret@"} {
		addr, heard := plainRelay(t, map[string]string{"EHLO": "250-relay\r\n250 AUTH PLAIN LOGIN"})
		wantFailure(t, mailTo(t, "smtp://"+user+addr, MailTo).Send(t.Context(), "1", notice), true, "does not offer STARTTLS")
		if said := <-heard; strings.Contains(said, "\n") {
			t.Fatalf("more than a greeting was sent: %s", said)
		}
	}
	addr, heard := plainRelay(t, nil)
	Check(t, mailTo(t, "smtp://"+addr+"?tls=off", MailTo).Send(t.Context(), "1", notice))
	Contains(t, <-heard, "MAIL FROM:<"+MailFrom+">", "RCPT TO:<"+MailTo+">", "Its lag is 12,000.")
}

func TestEmailIsRetriedAfterATemporaryRefusal(t *testing.T) {
	for _, c := range []struct {
		verb, reply, want string
		retriable         bool
	}{
		{"MAIL", "451 4.3.0 later, secret", "the sender with 451 4.3.0.", true},
		{"RCPT", "450 greylisted", "recipient 1 with 450.", true},
		{"DATA", "452 4.3.1 full", "the message with 452 4.3.1.", true},
		{"DATA", "554 5.7.1 spam", "the message with 554 5.7.1.", false},
	} {
		addr, _ := plainRelay(t, map[string]string{c.verb: c.reply})
		wantFailure(t, mailTo(t, "smtp://"+addr+"?tls=off", MailTo).Send(t.Context(), "1", noticeOf()), c.retriable, c.want)
	}
}

func TestEmailGivesUpOnASilentServerWhenItsContextEnds(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Check(t, err)
	defer func() { _ = listener.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	result, to := make(chan error), mailTo(t, "smtp://"+listener.Addr().String(), MailTo)
	go func() { result <- to.Send(ctx, "1", noticeOf()) }()
	conn, err := listener.Accept()
	Check(t, err)
	defer func() { _ = conn.Close() }()
	cancel()
	wantFailure(t, <-result, true, "canceled")
}
