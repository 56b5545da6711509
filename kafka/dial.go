package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/IBM/sarama"
)

// connectError names the step at which a connection failed.
type connectError struct {
	step Step
	what string
	err  error
}

// Step is a part of making a connection.
type Step string

// The steps, in order. The last is the first exchange in Kafka's protocol.
const (
	StepAddress  Step = "address"
	StepTLS      Step = "TLS"
	StepSASL     Step = "SASL"
	StepProtocol Step = "protocol"
)

func (e connectError) Unwrap() error { return e.err }

func (e connectError) Error() string {
	cause := withoutKerberosTrace(strings.TrimPrefix(e.err.Error(), "kafka server: "))
	if op, ok := errors.AsType[*net.OpError](e.err); ok && op.Op == "dial" {
		cause = strings.TrimPrefix(op.Err.Error(), "connect: ")
	}
	if timedOut(e.err) {
		cause = errTimedOut.Error()
	}
	return e.what + ": " + cause
}

// dialed hands sarama a socket that is open already.
type dialed struct{ socket net.Conn }

func (d dialed) Dial(_, _ string) (net.Conn, error) { return d.socket, nil }

func (p *pool) dial(ctx context.Context, addr string) (*conn, error) {
	dialer := net.Dialer{Timeout: p.config.Net.DialTimeout}
	socket, err := dialer.DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, connectError{StepAddress, "connecting", err}
	}
	c := &conn{Broker: sarama.NewBroker(addr), config: p.config, socket: socket}
	// Sarama would wait out a time-out for each of its attempts at a handshake.
	ctx, cancel := context.WithTimeout(ctx, p.config.Net.ReadTimeout)
	defer cancel()
	step, what := StepTLS, "the TLS handshake failed"
	err = c.run(ctx, func() error {
		stream, err := p.secure(ctx, socket, addr)
		if err != nil {
			return err
		}
		c.stream = stream
		config := *p.config
		config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, dialed{guardTicketCache(stream, config.Net.SASL.GSSAPI.CCachePath)}
		if err = c.Open(&config); err == nil {
			_, err = c.Connected()
		}
		if err == nil {
			err = c.fetchAPIVersions()
		}
		step, what = p.stepOf(err)
		return err
	})
	if err != nil {
		return nil, connectError{step, what, err}
	}
	return c, nil
}

func (p *pool) secure(ctx context.Context, socket net.Conn, addr string) (net.Conn, error) {
	if p.tls == nil {
		return socket, nil
	}
	config := p.tls.Clone()
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(addr)
	}
	secured := tls.Client(socket, config)
	return secured, secured.HandshakeContext(ctx)
}

// stepOf tells which step an error from sarama's handshake belongs to.
func (p *pool) stepOf(err error) (step Step, what string) {
	op, fromPeer := errors.AsType[*net.OpError](err)
	_, broken := errors.AsType[sarama.PacketDecodingError](err)
	cutOff := fromPeer || broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case fromPeer && op.Op == "remote error": // with TLS 1.3, a client's certificate is judged after the handshake
		return StepTLS, "the broker refused our TLS certificate, or the lack of one"
	case p.config.Net.SASL.Enable && !cutOff:
		return StepSASL, fmt.Sprintf("signing in with SASL %s failed", p.config.Net.SASL.Mechanism)
	case p.tls == nil:
		return StepProtocol, "connected, but it does not answer like a Kafka broker, or it requires TLS or SASL"
	}
	return StepProtocol, "connected with TLS, but it does not answer like a Kafka broker, or it requires SASL or a client certificate"
}
