package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
	"tidemark/kafka"
)

// secured is an Apache Kafka broker that denies by default. Its plain listener, for setting it up, is a super user's.
type secured struct {
	*Cluster
	ca           *Authority
	mutual, sasl string // addresses
	tokenURL     string
	kdc          *KDC
}

const (
	modules        = "org.apache.kafka.common.security."
	kerberosModule = "com.sun.security.auth.module.Krb5LoginModule"
	kafkaPassword  = `p@ss "wo\rd=;`
	quotedPassword = `"p@ss \\"wo\\\\rd=;"` // as a properties file has it
)

func newSecured(t *testing.T) *secured {
	t.Helper()
	addrs, err := FreeAddrs(0, 0)
	Check(t, err)
	s := &secured{ca: NewAuthority(t), mutual: addrs[0], sasl: addrs[1], kdc: NewKDC(t)}
	cert, _ := s.ca.Issue("broker")
	apache := OwnApache(t, Layout{Ports: []int{0}, Listeners: ",SSL://" + s.mutual + ",SASL_SSL://" + s.sasl, Settings: fmt.Sprintf(`
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
allow.everyone.if.no.acl.found=false
super.users=User:ANONYMOUS
ssl.keystore.location=%s.p12
ssl.keystore.password=%s
ssl.truststore.type=PEM
ssl.truststore.location=%s
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER,GSSAPI
sasl.kerberos.service.name=kafka
listener.name.sasl_ssl.plain.sasl.jaas.config=%[4]splain.PlainLoginModule required user_mover=%[5]s user_watcher=%[5]s user_newcomer=%[5]s;
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=%[4]sscram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=%[4]sscram.ScramLoginModule required;
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=%[4]soauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
listener.name.sasl_ssl.gssapi.sasl.jaas.config=%[6]s required useKeyTab=true storeKey=true keyTab="%[7]s" principal="kafka/127.0.0.1";
`, cert, StorePassword, s.ca.File, modules, quotedPassword, kerberosModule, s.kdc.Add("kafka/127.0.0.1", "broker")),
		JavaFlags: []string{"-Djava.security.krb5.conf=" + s.kdc.Config},
	})
	s.Cluster = Connect(t, apache.Brokers)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := s.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{
			User: "mover", Mechanism: mechanism, Iterations: 4096, Password: kafkaPassword,
		}})
		Check(t, err)
		Check(t, altered.Error())
	}
	// The least ACLs, as the manual gives them.
	allow := func(users ...string) *kadm.ACLBuilder {
		return kadm.NewACLs().Allow(users...).AllowHosts("*").ResourcePatternType(kadm.ACLPatternLiteral).Groups("*").Topics("*")
	}
	for _, acls := range []*kadm.ACLBuilder{
		allow("User:watcher", "User:mover", "User:CN=mover").Operations(kadm.OpDescribe),
		allow("User:mover", "User:CN=mover").Operations(kadm.OpRead),
	} {
		_, err = s.Admin.CreateACLs(t.Context(), acls)
		Check(t, err)
	}

	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
		if _, secret, _ := r.BasicAuth(); secret != "client-secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		claims := fmt.Sprintf(`{"sub":"mover","iat":%d,"exp":%d}`, time.Now().Unix()-1, time.Now().Unix()+3600)
		_, _ = fmt.Fprintf(w, `{"access_token":"%s.%s.","token_type":"bearer","expires_in":3600}`, encode(`{"alg":"none"}`), encode(claims))
	}))
	t.Cleanup(tokens.Close)
	s.tokenURL = tokens.URL
	return s
}

func keytool(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), "keytool", append(args, "-noprompt")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestEachWayOfSigningInToKafka(t *testing.T) {
	t.Parallel()
	s, dir := newSecured(t), t.TempDir()
	cert, key := s.ca.Issue("mover")
	keytool(t, "-importcert", "-file", s.ca.File, "-keystore", dir+"/trust.jks", "-storetype", "JKS", "-storepass", StorePassword)
	keytool(t, "-importcert", "-file", s.ca.File, "-keystore", dir+"/trust.p12", "-storepass", StorePassword)
	keytool(
		t, "-importkeystore", "-srckeystore", cert+".p12", "-srcstorepass", StorePassword, "-destkeystore",
		dir+"/key.jks", "-deststoretype", "JKS", "-deststorepass", StorePassword,
	)
	viaSASL := func(sasl string) string {
		return fmt.Sprintf("brokers: %q, tls: {ca: %s}, sasl: {%s}", s.sasl, s.ca.File, sasl)
	}
	viaProperties := func(broker, trust, rest string) string {
		return "command_config: " + fileOf(t, "client.properties", fmt.Sprintf(
			"bootstrap.servers=%s\r\nssl.truststore.location = %s/%s\r\nssl.truststore.password: %s\r\n%s",
			broker, dir, trust, StorePassword, rest))
	}
	user, oauth := fmt.Sprintf(
		"username: mover, password: {file: %s}, mechanism: ", fileOf(t, "password", kafkaPassword),
	), "mechanism: OAUTHBEARER, client_id: c, token_url: '"+s.tokenURL+"', client_secret: "
	scram := "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\nsasl.jaas.config=" + modules +
		"scram.ScramLoginModule required \\\n  username='mover' \\\n  password=" + quotedPassword + ";"
	keys := "security.protocol=SSL\nssl.keystore.password=" + StorePassword + "\nssl.keystore.location="
	keytab := s.kdc.Add("mover", kafkaPassword)
	kerberos := "mechanism: GSSAPI, kerberos: {config: " + s.kdc.Config + ", "
	working := map[string]string{
		"keytab": viaSASL(kerberos + "principal: mover, keytab: " + keytab + "}"),
		"mutual": fmt.Sprintf("brokers: %q, tls: {ca: %s, cert: %s, key: %s}", s.mutual, s.ca.File, cert, key),
		"plain":  viaSASL(user + "PLAIN"), "scram-256": viaSASL(user + "SCRAM-SHA-256"),
		"scram-512": viaSASL(user + "scram-sha-512"), "oauth": viaSASL(oauth + "client-secret"),
		"scram-file": viaProperties(s.sasl, "trust.jks", scram),
		"jks-file":   viaProperties(s.mutual, "trust.jks", keys+dir+"/key.jks"),
		"p12-file":   viaProperties(s.mutual, "trust.p12", keys+cert+".p12"),
	}
	failing := []struct{ settings, step string }{
		{fmt.Sprintf("brokers: %q", s.sasl), "or it requires TLS"},
		{fmt.Sprintf("brokers: %q, tls: {ca: %s}", s.sasl, NewAuthority(t).File), "the TLS handshake failed"},
		{fmt.Sprintf("brokers: %q, tls: {ca: %s}", s.mutual, s.ca.File), "certificate"},
		{fmt.Sprintf("brokers: %q, tls: {ca: %s}", s.sasl, s.ca.File), "requires SASL"},
		{viaSASL("username: mover, password: hunter2, mechanism: PLAIN"), "signing in with SASL PLAIN failed"},
		{viaSASL("username: mover, password: hunter2, mechanism: SCRAM-SHA-256"), "signing in with SASL SCRAM-SHA-256 failed"},
		{viaSASL(oauth + "hunter2"), "the token endpoint answered 401"},
	}
	yaml := "clusters:\n"
	for i, c := range failing {
		yaml += fmt.Sprintf("- {name: failing-%d, %s}\n", i, c.settings)
	}
	yaml += fmt.Sprintf("- {name: watcher, %s}\n", viaSASL(strings.Replace(user, "mover", "watcher", 1)+"PLAIN"))
	for name, settings := range working {
		yaml += fmt.Sprintf("- {name: %s, %s}\n", name, settings)
	}
	topic := s.Topic(1, 10)
	watched := s.Group(topic, 5)
	p, m := serveWith(t, "--config", fileOf(t, "tidemark.yaml", yaml), "--interval", "2s")

	var clusters []api.Cluster
	Eventually(t, "a read of each cluster", func() bool { // a broker that has just started is slow to sign so many in
		clusters = decode[[]api.Cluster](t, m.run("clusters", "--json"))
		return !slices.ContainsFunc(clusters[len(failing):], func(c api.Cluster) bool { return c.Problem != "" })
	})
	for name := range working {
		group := s.Group(topic, 5)
		m.run("reset", "--cluster", name, "--group", group, "--all-topics", "--to-offset", "2", "--execute")
		Equal(t, "the commits, by way of "+name, s.Commits(group, topic), "0:2")
	}
	for _, name := range []string{"plain", "keytab"} {
		Contains(t, m.run("records", topic, "--cluster", name, "--limit", "1"), Value(0, 0))
	}
	clusters = decode[[]api.Cluster](t, m.run("clusters", "--json"))
	for i, c := range failing {
		Contains(t, clusters[i].Problem, c.step)
	}
	log, err := os.ReadFile(p.log)
	Check(t, err)
	lacks(t, string(log)+fmt.Sprint(clusters), "hunter2", kafkaPassword)

	Equal(t, "the lag that Describe alone shows", *decode[api.Group](
		t, m.run("groups", "describe", watched, "--cluster", "watcher", "--json"),
	).Lag, 5)
	Contains(t, m.run("groups", "list", "--cluster", "watcher"), watched)
	out, _ := m.try("reset", "--cluster", "watcher", "--group", watched, "--all-topics", "--to-earliest", "--execute")
	Contains(t, out, "GROUP_AUTHORIZATION_FAILED")
	m.fails("records "+topic+" --cluster watcher", "TOPIC_AUTHORIZATION_FAILED")
	Equal(t, "the commits after the refusal", s.Commits(watched, topic), "0:5")

	t.Run("more ways", func(t *testing.T) {
		tickets := s.kdc.Kinit("mover", keytab)
		jaas := "security.protocol=SASL_SSL\nsasl.kerberos.service.name=kafka\nsasl.jaas.config=" + kerberosModule + " required "
		librdkafka := func(lines ...string) string {
			return "command_config: " + fileOf(t, "kcat.conf", strings.Join(append(lines, "ssl.ca.location="+s.ca.File), "\n"))
		}
		kcatSASL := "metadata.broker.list=" + s.sasl + ",\nsecurity.protocol=sasl_ssl"
		ways := map[string]string{
			"ticket-cache": viaSASL(kerberos + "ticket_cache: " + tickets + "}"),
			"kerberos-password": viaSASL(
				kerberos + "principal: mover@" + Realm + "}, password: {file: " + fileOf(t, "password", kafkaPassword) + "}",
			),
			"keytab-file": viaProperties(s.sasl, "trust.jks", jaas+`useKeyTab=true storeKey=true keyTab="`+keytab+`" principal="mover";`),
			"cache-file":  viaProperties(s.sasl, "trust.jks", jaas+`useTicketCache=true /* from kinit */ ticketCache="`+tickets+`";`),
			"kcat-keytab": librdkafka(kcatSASL, "sasl.mechanisms=GSSAPI", "sasl.kerberos.keytab="+keytab, "sasl.kerberos.principal=mover"),
			"kcat-plain": librdkafka(
				kcatSASL, "sasl.mechanisms=PLAIN", "sasl.username=mover", "sasl.password="+strings.ReplaceAll(kafkaPassword, "=", `\=`),
			),
			"kcat-mutual": librdkafka(
				"bootstrap.servers="+s.mutual, "security.protocol=ssl", "ssl.certificate.location="+cert, "ssl.key.location="+key,
			),
			"strimzi": viaProperties(s.sasl, "trust.p12", "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n"+
				"sasl.jaas.config="+modules+`oauthbearer.OAuthBearerLoginModule required oauth.client.id="c" `+
				`oauth.client.secret="client-secret" oauth.token.endpoint.uri="`+s.tokenURL+`";`+
				"\nsasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler"),
		}
		yaml := "clusters:\n"
		for name, settings := range ways {
			yaml += fmt.Sprintf("- {name: %s, %s}\n", name, settings)
		}
		check := Tidemark(t, "check", "--connect", "--config", fileOf(t, "tidemark.yaml", yaml))
		check.Env = append(os.Environ(), "KRB5_CONFIG="+s.kdc.Config)
		out, _ := check.CombinedOutput()
		Contains(t, string(out), "No step failed")
		lacks(t, string(out), "cannot be moved", "skipped  ACLs", kafkaPassword) // so each has signed in as mover

		kcat := exec.CommandContext(t.Context(), "kcat", "-F", strings.TrimPrefix(ways["kcat-plain"], "command_config: "), "-L", "-m", "60")
		out, _ = kcat.CombinedOutput()
		Contains(t, string(out), topic) // so it reads the password's backslash and quote alike
	})
	t.Run("a damaged ticket cache", func(t *testing.T) { expectADamagedTicketCacheToBeNamed(t, s, s.kdc.Add("other", "other")) })
	t.Run("check", func(t *testing.T) { expectCheckToNameStepsAndACLs(t, s, viaSASL, user) })

	p.setUp(p.setupPath())
	t.Run("a denied topic", func(t *testing.T) {
		expectLagBesideADeniedTopic(t, Connect(t, s.Brokers), m, "watcher")
		out, err := checkConnect(t, "clusters: [{name: a, "+viaSASL(user+"PLAIN")+"}]") // with groups of every kind
		Contains(t, fmt.Sprint(out, err), "no deletion of them", "No step failed")
	})
}

// A cache can be damaged after the start, since another program writes it.
func expectADamagedTicketCacheToBeNamed(t *testing.T, s *secured, keytab string) {
	cache := s.kdc.Kinit("other", keytab)
	client := kafka.NewClient(kafka.Config{TLS: &tls.Config{RootCAs: s.ca.Pool()}, SASL: &kafka.SASL{
		Mechanism: "GSSAPI", Kerberos: &kafka.Kerberos{
			Name: "other", Realm: Realm, Service: "kafka", ConfigFile: s.kdc.Config, TicketCache: cache,
		},
	}})
	defer client.Close()
	_, err := client.Try(t.Context(), s.sasl)
	Check(t, err)
	Check(t, os.Truncate(cache, 0))
	_, err = client.Try(t.Context(), s.sasl)
	Contains(t, fmt.Sprint(err), "GSSAPI failed", "is empty or damaged")
	Check(t, os.Remove(cache))
	_, err = client.Try(t.Context(), s.sasl)
	Contains(t, fmt.Sprint(err), "GSSAPI failed", "no such file")
}
