package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tidemark/kafka"
)

// The mechanisms that need more than a name and a password.
const (
	oauthBearer = "OAUTHBEARER"
	gssapi      = "GSSAPI"
	mskIAM      = "AWS_MSK_IAM"
)

var mechanisms = []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", oauthBearer, gssapi, mskIAM}

// SASL is how to sign in to a cluster.
type SASL struct {
	Mechanism string `yaml:"mechanism"`
	Username  string `yaml:"username"`
	Password  Secret `yaml:"password"`

	OAuth      OAuth             `yaml:",inline"`
	Extensions map[string]string `yaml:"extensions"`
	Kerberos   Kerberos          `yaml:"kerberos"`
	AWS        AWS               `yaml:"aws"`
}

func (s *SASL) build(brokers []string, withTLS bool) (built *kafka.SASL, err error) {
	if s == nil {
		return nil, nil
	}
	s.Mechanism = strings.ToUpper(s.Mechanism)
	built = &kafka.SASL{Mechanism: s.Mechanism, Username: s.Username, Password: string(s.Password), Extensions: s.Extensions}
	switch {
	case !slices.Contains(mechanisms, s.Mechanism):
		err = fmt.Errorf("the SASL mechanism %q is not one of %s", s.Mechanism, strings.Join(mechanisms, ", "))
	case s.Mechanism != gssapi && s.Kerberos != Kerberos{}, s.Mechanism != mskIAM && s.AWS != AWS{}:
		err = fmt.Errorf("kerberos is for the mechanism %s and aws for %s, but the mechanism is %s", gssapi, mskIAM, s.Mechanism)
	case s.Mechanism == oauthBearer:
		built.Tokens, err = s.OAuth.build(s.Username, s.Password)
	case s.Mechanism == gssapi && s.Username != "":
		err = errors.New("SASL GSSAPI takes a Kerberos principal, not a username")
	case s.Mechanism == gssapi:
		built.Kerberos, err = s.Kerberos.build(s.Password)
	case s.Mechanism == mskIAM && !withTLS:
		err = errors.New("AWS IAM needs TLS: give tls: {}, or security.protocol=SASL_SSL")
	case s.Mechanism == mskIAM:
		built.Mechanism = oauthBearer // by which MSK takes the signature of clients that are not Java's
		built.Tokens, err = s.AWS.build(brokers)
	case s.Username == "" || s.Password == "":
		err = fmt.Errorf("SASL %s needs a username and a password", s.Mechanism)
	}
	return built, err
}
