package kafka

import (
	"encoding/binary"
	"fmt"
	"net"
	"regexp"

	"github.com/IBM/sarama"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kerberos is how to get tickets: with one of a keytab, a password and a ticket cache. The files are read at each sign-in.
type Kerberos struct {
	Name, Realm                   string // of our principal
	Service                       string // a broker's principal is Service/host
	ConfigFile                    string
	Keytab, Password, TicketCache string
}

func (k *Kerberos) gssapi() sarama.GSSAPIConfig {
	config := sarama.GSSAPIConfig{
		AuthType: sarama.KRB5_USER_AUTH, Username: k.Name, Realm: k.Realm, ServiceName: k.Service, KerberosConfigPath: k.ConfigFile,
		KeyTabPath: k.Keytab, Password: k.Password, CCachePath: k.TicketCache,
		DisablePAFXFAST: true, // Active Directory fails that negotiation
	}
	if k.Keytab != "" {
		config.AuthType = sarama.KRB5_KEYTAB_AUTH
	} else if k.TicketCache != "" {
		config.AuthType = sarama.KRB5_CCACHE_AUTH
	}
	return config
}

// TicketCacheOwner reads a ticket cache, and returns the principal whose tickets it holds.
func TicketCacheOwner(path string) (name, realm string, err error) {
	defer func() {
		if recover() != nil { // gokrb5 reads past the end of a short file
			err = fmt.Errorf("the ticket cache %s is empty or damaged", path)
		}
	}()
	cache, err := credentials.LoadCCache(path)
	if err != nil {
		return "", "", fmt.Errorf("the ticket cache: %w", err)
	}
	return cache.GetClientPrincipalName().PrincipalNameString(), cache.GetClientRealm(), nil
}

// ticketCacheGuard stops a sign-in that would make sarama read a damaged ticket cache, and so end the program with a panic.
// Sarama offers no hook before it signs in again, but each sign-in begins with a SaslHandshake request.
type ticketCacheGuard struct {
	net.Conn
	path string
}

func guardTicketCache(stream net.Conn, path string) net.Conn {
	if path == "" {
		return stream
	}
	return ticketCacheGuard{stream, path}
}

func (g ticketCacheGuard) Write(request []byte) (int, error) {
	const keyAt = 4 // after the request's length
	if len(request) >= keyAt+2 && kmsg.Key(binary.BigEndian.Uint16(request[keyAt:])) == kmsg.SASLHandshake {
		if _, _, err := TicketCacheOwner(g.path); err != nil {
			return 0, err
		}
	}
	return g.Conn.Write(request)
}

var kerberosTrace = regexp.MustCompile(`^\[Root cause: \w+\] (.*< )?(\w+_Error: )?((AS|TGS) Exchange Error: )?`)

// withoutKerberosTrace leaves out the classes of error that gokrb5 puts before a cause.
func withoutKerberosTrace(message string) string { return kerberosTrace.ReplaceAllString(message, "") }
