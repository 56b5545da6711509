package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/textproto"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
)

// smtpServer is a mail server, and how to sign in to it.
type smtpServer struct {
	url *url.URL
	tls *tls.Config // nil for a relay that is spoken to in the clear
}

func parseSMTPServer(text string) (smtpServer, error) {
	address, ok := parseURL(text, "smtp", "smtps")
	// A bare / ? or # in a password ends the host early, and would make part of the password the host that we show.
	if !ok || strings.Trim(address.Path, "/") != "" || address.Fragment != "" {
		return smtpServer{}, invalid("url", "Give a URL like smtp://user:password@host:587 or smtps://user:password@host:465. "+
			"Percent-encode any / ? # or %% in the password.")
	}
	password, _ := address.User.Password()
	switch {
	case address.User != nil && (address.User.Username() == "" || password == ""):
		return smtpServer{}, invalid("url", "Give both a user and a password in the URL, or neither.")
	case address.RawQuery == "":
		return smtpServer{url: address, tls: &tls.Config{ServerName: address.Hostname()}}, nil
	case address.RawQuery != "tls=off" || address.Scheme != "smtp":
		return smtpServer{}, invalid("url", "The only option is ?tls=off, after an smtp:// URL.")
	case address.User != nil:
		return smtpServer{}, invalid("url", "A password is never sent in the clear. Take out either it or ?tls=off.")
	}
	return smtpServer{url: address}, nil
}

func (s smtpServer) port() string {
	switch {
	case s.url.Scheme == "smtps":
		return cmp.Or(s.url.Port(), "465")
	case s.tls == nil:
		return cmp.Or(s.url.Port(), "25")
	default:
		return cmp.Or(s.url.Port(), "587")
	}
}

func (s smtpServer) send(ctx context.Context, message *mail.Msg) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(s.url.Hostname(), s.port()))
	if err != nil {
		return unreachable(err)
	}
	// The library neither heeds ctx once it has dialled, nor closes a connection on which it has failed to sign in.
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	session, err := s.signIn(ctx, conn)
	if err != nil {
		return smtpFailure(ctx, "the sign-in", err)
	}
	defer func() { _ = session.Quit() }() // by then the message has been accepted, or not
	return transmit(ctx, session, message)
}

func (s smtpServer) signIn(ctx context.Context, conn net.Conn) (*smtp.Client, error) {
	policy := mail.TLSMandatory
	if s.url.Scheme == "smtps" {
		conn, policy = tls.Client(conn, s.tls), mail.NoTLS // which means no STARTTLS
	} else if s.tls == nil {
		policy = mail.NoTLS
	}
	options := []mail.Option{
		mail.WithTLSPolicy(policy),
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return conn, nil }),
	}
	if s.tls != nil {
		options = append(options, mail.WithTLSConfig(s.tls))
	}
	if password, given := s.url.User.Password(); given {
		options = append(options, mail.WithUsername(s.url.User.Username()), mail.WithPassword(password), mail.WithOpportunisticSMTPAuth(
			mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthSCRAMSHA256, mail.SMTPAuthCramMD5,
		))
	}
	client, err := mail.NewClient(s.url.Hostname(), options...)
	if err != nil {
		return nil, err
	}
	return client.DialToSMTPClientWithContext(ctx)
}

// transmit differs from the library's Send in one way: a recipient who no longer exists does not keep the alert from the others.
func transmit(ctx context.Context, session *smtp.Client, message *mail.Msg) error {
	from, _ := message.GetSender(false) // New has checked the addresses
	recipients, _ := message.GetRecipients()
	if err := session.Mail(from); err != nil {
		return smtpFailure(ctx, "the sender", err)
	}
	var refusals []error
	for i, recipient := range recipients {
		if err := session.Rcpt(recipient); err != nil {
			err = smtpFailure(ctx, "recipient "+strconv.Itoa(i+1), err)
			if Retriable(err) {
				return err
			}
			refusals = append(refusals, err)
		}
	}
	if len(refusals) == len(recipients) {
		return refusals[0]
	}
	if err := writeData(session, message); err != nil {
		return smtpFailure(ctx, "the message", err)
	}
	if len(refusals) > 0 {
		return failure(false, "%v It took the message for %d of %d.", refusals[0], len(recipients)-len(refusals), len(recipients))
	}
	return nil
}

func writeData(session *smtp.Client, message *mail.Msg) error {
	data, err := session.Data()
	if err != nil {
		return err
	}
	if _, err := message.WriteTo(data); err != nil {
		return err
	}
	return data.Close()
}

var enhancedStatusCode = regexp.MustCompile(`^[45]\.\d{1,3}\.\d{1,3}\b`)

// smtpFailure gives the codes of a refusal without its text, where servers repeat users and addresses.
func smtpFailure(ctx context.Context, what string, err error) error {
	reply, refused := errors.AsType[*textproto.Error](err)
	switch {
	case refused:
		codes := strings.TrimSpace(strconv.Itoa(reply.Code) + " " + enhancedStatusCode.FindString(reply.Msg))
		return failure(reply.Code < 500, "The mail server refused %s with %s.", what, codes)
	case ctx.Err() != nil:
		return unreachable(ctx.Err())
	case strings.Contains(err.Error(), "does not support STARTTLS"): // the library has no type for this error
		return failure(true, "The mail server does not offer STARTTLS, so nothing was sent.")
	default:
		return unreachable(err)
	}
}
