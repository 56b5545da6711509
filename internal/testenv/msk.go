package testenv

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// AWSKey is a secret access key, with the session token that it needs, if any.
type AWSKey struct{ Secret, Token string }

// MSK stands in for Amazon MSK with IAM. It is a kfake broker whose TLS connections must sign in with OAUTHBEARER.
// It checks the signature by its own reckoning, which shares no code with AWS's signer. Plain connections, the test's own, pass.
type MSK struct {
	Region  string
	Keys    map[string]AWSKey // by their ids
	Session time.Duration     // after which a connection has to sign in again; 0 for never

	*Cluster
	CA *Authority

	mu  sync.Mutex
	log []string
}

// Start starts the broker.
func (m *MSK) Start(t testing.TB) *MSK {
	t.Helper()
	m.CA = NewAuthority(t)
	certificate, err := tls.LoadX509KeyPair(m.CA.Issue("broker"))
	Check(t, err)
	m.Cluster = Fake(t, kfake.NumBrokers(1), kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := new(net.ListenConfig).Listen(context.Background(), network, address)
		return mskListener{listener, m, &tls.Config{Certificates: []tls.Certificate{certificate}}}, err
	}))
	return m
}

// Log returns what TLS clients have done since the last call: "connect", "sign in as KEY", and the names of their other requests.
func (m *MSK) Log() (log []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	log, m.log = m.log, nil
	return log
}

func (m *MSK) note(event string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.log = append(m.log, event)
}

type mskListener struct {
	net.Listener
	msk *MSK
	tls *tls.Config
}

// peekedConn reads through a buffer.
type peekedConn struct {
	net.Conn
	buffer *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.buffer.Read(p) }

func (l mskListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	ours, brokers := net.Pipe()
	go func() {
		defer func() { _, _ = socket.Close(), ours.Close() }()
		const tlsHandshake = 0x16
		client := peekedConn{socket, bufio.NewReader(socket)}
		if first, _ := client.buffer.Peek(1); slices.Equal(first, []byte{tlsHandshake}) {
			l.msk.guard(tls.Server(client, l.tls), ours)
			return
		}
		go func() { _, _ = io.Copy(client, ours); _ = socket.Close() }()
		_, _ = io.Copy(ours, client)
	}()
	return brokers, nil
}

// guard answers the requests of SASL itself, and passes on the others of a client that has signed in.
func (m *MSK) guard(client, broker net.Conn) {
	m.note("connect")
	go func() { _, _ = io.Copy(client, broker); _ = client.Close() }()
	for signedIn := false; ; {
		var size uint32
		if binary.Read(client, binary.BigEndian, &size) != nil {
			return
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(client, frame); err != nil {
			return
		}
		header := kbin.Reader{Src: frame}
		key, version, id, _ := kmsg.Key(header.Int16()), header.Int16(), header.Int32(), header.NullableString()
		switch {
		case key == kmsg.SASLHandshake:
			signedIn = false
			answer(client, id, &kmsg.SASLHandshakeResponse{Version: version, SupportedMechanisms: []string{"OAUTHBEARER"}})
		case key == kmsg.SASLAuthenticate:
			response := &kmsg.SASLAuthenticateResponse{Version: version, SessionLifetimeMillis: m.Session.Milliseconds()}
			keyID, err := m.verify(header.Src)
			if signedIn = err == nil; signedIn {
				m.note("sign in as " + keyID)
			} else {
				response.ErrorCode, response.ErrorMessage = 58, new("Access denied: "+err.Error()) // SASL_AUTHENTICATION_FAILED
			}
			answer(client, id, response)
		case signedIn || key == kmsg.ApiVersions:
			m.note(key.Name())
			_, _ = broker.Write(append(binary.BigEndian.AppendUint32(nil, size), frame...))
		default:
			return
		}
	}
}

func answer(client io.Writer, id int32, response kmsg.Response) {
	frame := kbin.AppendInt32(nil, id)
	if response.IsFlexible() {
		frame = append(frame, 0) // no tags
	}
	_, _ = client.Write(kbin.AppendBytes(nil, response.AppendTo(frame)))
}

var bearer = regexp.MustCompile(`auth=Bearer ([\w-]+)\x01`)

// verify checks a token, which is a URL that is signed by Signature Version 4.
func (m *MSK) verify(request []byte) (keyID string, err error) {
	token := bearer.FindSubmatch(request)
	if token == nil {
		return "", errors.New("no token")
	}
	text, _ := base64.RawURLEncoding.DecodeString(string(token[1]))
	signed, err := url.Parse(string(text))
	if err != nil {
		return "", err
	}
	query := signed.Query()
	signature, date := query.Get("X-Amz-Signature"), query.Get("X-Amz-Date")
	query.Del("X-Amz-Signature")
	query.Del("User-Agent") // which is added after the signing
	keyID, _, _ = strings.Cut(query.Get("X-Amz-Credential"), "/")
	key, known := m.Keys[keyID]
	at, err := time.Parse("20060102T150405Z", date)
	if !known || err != nil || time.Since(at).Abs() > 15*time.Minute || query.Get("X-Amz-Security-Token") != key.Token {
		return "", errors.New("unknown or expired credentials")
	}

	canonical := fmt.Sprintf("GET\n/\n%s\nhost:kafka.%s.amazonaws.com\n\nhost\n%x",
		strings.ReplaceAll(query.Encode(), "+", "%20"), m.Region, sha256.Sum256(nil))
	scope := []string{date[:8], m.Region, "kafka-cluster", "aws4_request"}
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, strings.Join(scope, "/"), sha256.Sum256([]byte(canonical)))
	sum := []byte("AWS4" + key.Secret)
	for _, part := range append(scope, toSign) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(part))
		sum = mac.Sum(nil)
	}
	if signature != fmt.Sprintf("%x", sum) || query.Get("Action") != "kafka-cluster:Connect" {
		return "", errors.New("the signature does not match")
	}
	return keyID, nil
}
