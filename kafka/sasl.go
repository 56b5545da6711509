package kafka

import (
	"errors"
	"fmt"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
	"golang.org/x/oauth2"
)

// SASL is how to sign in to brokers.
type SASL struct {
	Mechanism          string // one of Mechanisms
	Username, Password string
	Tokens             oauth2.TokenSource // for OAUTHBEARER
	Extensions         map[string]string
}

// Mechanisms lists the SASL mechanisms that Tidemark speaks.
func Mechanisms() []string {
	return []string{sarama.SASLTypePlaintext, sarama.SASLTypeSCRAMSHA256, sarama.SASLTypeSCRAMSHA512, sarama.SASLTypeOAuth}
}

func (s *SASL) configure(config *sarama.Config) {
	if s == nil {
		return
	}
	sasl := &config.Net.SASL
	sasl.Enable, sasl.Version = true, sarama.SASLHandshakeV1
	sasl.Mechanism, sasl.User, sasl.Password = sarama.SASLMechanism(s.Mechanism), s.Username, s.Password
	sasl.TokenProvider = tokens{s}
	sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient {
		if s.Mechanism == sarama.SASLTypeSCRAMSHA512 {
			return &scramClient{hash: scram.SHA512}
		}
		return &scramClient{hash: scram.SHA256}
	}
}

type tokens struct{ *SASL }

func (t tokens) Token() (*sarama.AccessToken, error) {
	token, err := t.Tokens.Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // whose text may repeat the request
		return nil, fmt.Errorf("the token endpoint answered %s %s", refusal.Response.Status, refusal.ErrorCode)
	} else if err != nil {
		return nil, fmt.Errorf("getting a token: %w", err)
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
