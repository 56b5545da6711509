package kafka

import (
	"errors"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
	"golang.org/x/oauth2"
)

// SASL is how to sign in to brokers.
type SASL struct {
	Mechanism          string // PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or GSSAPI
	Username, Password string
	Tokens             oauth2.TokenSource // for OAUTHBEARER
	Extensions         map[string]string
	Kerberos           *Kerberos // for GSSAPI
}

func (s *SASL) configure(config *sarama.Config) {
	if s == nil {
		return
	}
	sasl := &config.Net.SASL
	sasl.Enable, sasl.Version = true, sarama.SASLHandshakeV1
	sasl.Mechanism, sasl.User, sasl.Password = sarama.SASLMechanism(s.Mechanism), s.Username, s.Password
	sasl.TokenProvider = tokens{s}
	if s.Kerberos != nil {
		sasl.GSSAPI = s.Kerberos.gssapi()
	}
	sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient {
		if s.Mechanism == sarama.SASLTypeSCRAMSHA512 {
			return &scramClient{hash: scram.SHA512}
		}
		return &scramClient{hash: scram.SHA256}
	}
}

// renewSession signs in again if the broker is about to end the session. Sarama does that only before a request of its own,
// so it is given one that it then fails to encode, and nothing else is sent.
func (c *conn) renewSession() error {
	if !c.config.Net.SASL.Enable {
		return nil
	}
	_, err := c.GetMetadata(&sarama.MetadataRequest{Version: -1})
	if _, unsent := errors.AsType[sarama.PacketEncodingError](err); unsent {
		return nil
	}
	return err
}

type tokens struct{ *SASL }

func (t tokens) Token() (*sarama.AccessToken, error) {
	token, err := t.Tokens.Token()
	if err != nil {
		return nil, errors.New(err.Error()) // not wrapped, or its network errors would be taken for the broker's
	}
	return &sarama.AccessToken{Token: token.AccessToken, Extensions: t.Extensions}, nil
}

type scramClient struct {
	*scram.ClientConversation
	hash scram.HashGeneratorFcn
}

// Begin leaves the name and password as they are typed, since Kafka does not normalise them either.
func (c *scramClient) Begin(username, password, authzID string) error {
	client, err := c.hash.NewClientUnprepped(username, password, authzID)
	if err == nil {
		c.ClientConversation = client.NewConversation()
	}
	return err
}
