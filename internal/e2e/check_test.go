package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	. "tidemark/internal/testenv"
)

// checkConnect returns the output of check --connect, with single spaces between its columns.
func checkConnect(t *testing.T, yaml string, args ...string) (string, error) {
	t.Helper()
	out, err := withArgs(Tidemark(t, "check", "--connect", "--config", fileOf(t, "tidemark.yaml", yaml)), args...).CombinedOutput()
	return regexp.MustCompile(` +`).ReplaceAllString(string(out), " "), err
}

func expectCheckToNameStepsAndACLs(t *testing.T, s *secured, viaSASL func(string) string, mover string) {
	as := func(user string) string { return viaSASL(strings.Replace(mover, "mover", user, 1) + "PLAIN") }
	check := func(settings string) (string, error) { return checkConnect(t, "clusters: [{name: a, "+settings+"}]") }

	out, err := check(fmt.Sprintf("brokers: %q", s.Brokers[0]))
	Contains(t, fmt.Sprint(out, err), "No step failed", "ok ACLs none is missing")

	out, err = check(as("watcher"))
	Contains(t, fmt.Sprint(out, err), "No step failed", "ok address", "ok TLS", "ok SASL", "ok protocol",
		"ok broker 1 "+s.sasl, "their offsets cannot be moved",
		"missing ACL Read on 1 of 1 topic", "missing ACL DescribeConfigs on 1 of 1 topic", "missing ACL Read on __consumer_offsets",
		"missing ACL Describe on the cluster", "missing ACL DescribeConfigs on the cluster")
	lacks(t, out, kafkaPassword, "Describe on all")

	out, err = check(as("mover") + ", read_only: true")
	Contains(t, fmt.Sprint(out, err), "No step failed")
	lacks(t, out, "ACL Read", "ACL Delete")

	out, err = check(as("newcomer"))
	Contains(t, fmt.Sprint(out, err), "FAILED ACL Describe on any group", "FAILED ACL Describe on any topic",
		"2 steps failed", "exit status")

	topic := s.Topic(1, 1)
	group := s.Group(topic, 1)
	allow := func() *kadm.ACLBuilder {
		return kadm.NewACLs().Allow("User:newcomer").AllowHosts("*").ResourcePatternType(kadm.ACLPatternLiteral)
	}
	grant := func(acls *kadm.ACLBuilder, sign string) {
		_, err := s.Admin.CreateACLs(t.Context(), acls)
		Check(t, err)
		Eventually(t, sign, func() bool { out, _ = check(as("newcomer")); return strings.Contains(out, sign) })
	}
	grant(allow().Groups(group).Operations(kadm.OpRead), "Describe on all groups: Tidemark shows 1 group,")
	Contains(t, out, "Delete on 1 of 1 group ("+group+")")
	grant(allow().Topics(topic).Operations(kadm.OpRead), "Describe on all topics: Tidemark shows 1 topic,")
	lacks(t, out, "cannot be moved", "no records", "FAILED")
	grant(allow().Clusters().Operations(kadm.OpDescribe, kadm.OpDescribeConfigs), "their offsets and lag are unknown")

	kerberos := "mechanism: GSSAPI, kerberos: {config: " + s.kdc.Config + ", principal: mover"
	noTokens := "mechanism: OAUTHBEARER, client_id: c, client_secret: hunter2, token_url: 'http://" + FreeAddr(t) + "'"
	for settings, wanted := range map[string][]string{
		viaSASL(kerberos + "}, password: hunter2"): {"FAILED SASL", "KDC_ERR_PREAUTH_FAILED"},
		viaSASL(noTokens):                          {"FAILED SASL", "the token endpoint cannot be reached"},
		viaSASL(kerberos + ", service_name: other}, password: '" + kafkaPassword + "'"): {"FAILED SASL", "KDC_ERR_S_PRINCIPAL_UNKNOWN"},
		viaSASL("username: mover, password: hunter2, mechanism: PLAIN"):                 {"ok TLS", "FAILED SASL"},
		fmt.Sprintf("brokers: %q, tls: {ca: %s}", s.sasl, NewAuthority(t).File):         {"ok address", "FAILED TLS"},
		fmt.Sprintf("brokers: %q, tls: {ca: %s}", s.sasl, s.ca.File):                    {"ok TLS", "requires SASL"},
	} {
		out, err := check(settings)
		Contains(t, fmt.Sprint(out, err), append(wanted, "skipped ACLs", "1 step failed")...)
		lacks(t, out, "hunter2")
	}
}

func TestCheckTriesEachConnectionAndWritesNothing(t *testing.T) {
	t.Parallel()
	c, database := Fake(t), Database(t)
	c.Group(c.Topic(1, 5), 3)
	var mu sync.Mutex
	var sent []string
	c.Fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		mu.Lock()
		defer mu.Unlock()
		metadata, isMetadata := request.(*kmsg.MetadataRequest)
		if isMetadata && metadata.AllowAutoTopicCreation {
			t.Error("a request could create a topic")
		}
		if name := kmsg.NameForKey(request.Key()); !strings.Contains(name, "Telemetry") { // which the test's own client sends
			sent = append(sent, name)
		}
		return nil, nil, false
	})
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" || r.URL.Path != "/subjects" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write([]byte("[]"))
	}))
	t.Cleanup(registry.Close)
	host := registry.Listener.Addr().String()
	settings := func(password, query string) string {
		return fmt.Sprintf(`clusters: [{name: a, brokers: %q, schema_registry: {url: "http://u:%s@%s"}, `+
			`sources: [{name: app, database: %q, query: %q, offset: next}]}]`, c.Brokers[0], password, host, database, query)
	}

	out, err := checkConnect(t, settings("hunter2", "SELECT 'g', 't', 0, 5"), "--database-url", database)
	Contains(t, fmt.Sprint(out, err), "No step failed", "ok database PostgreSQL", "the first start will create",
		"3 brokers", "ok broker 2", "ok registry "+host, "ok source app 1 offset")
	lacks(t, out, "hunter2")
	Check(t, SQL(database, `DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'public'); END $$`))
	mu.Lock()
	slices.Sort(sent)
	Equal(t, "the requests", fmt.Sprint(slices.Compact(sent)), "[ApiVersions DescribeConfigs DescribeGroups ListGroups Metadata]")
	mu.Unlock()

	readOnly, err := url.Parse(database)
	Check(t, err)
	readOnly.RawQuery += "&default_transaction_read_only=on"
	out, err = checkConnect(t, settings("wrong", "SELECT * FROM nowhere"), "--database-url", readOnly.String())
	Contains(t, fmt.Sprint(out, err), "FAILED database it is read-only", "401 Unauthorized", "FAILED source app", "3 steps failed")
}

func TestCheckNamesABrokerThatAdvertisesAWrongAddress(t *testing.T) {
	t.Parallel()
	c, dead := Fake(t, kfake.NumBrokers(1)), FreeAddr(t)
	c.Fake.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.Brokers = []kmsg.MetadataResponseBroker{{NodeID: 7, Host: "127.0.0.1", Port: int32(netip.MustParseAddrPort(dead).Port())}}
		return response, nil, true
	})
	out, err := checkConnect(t, fmt.Sprintf("clusters: [{name: a, brokers: [%q, %q]}]", dead, c.Brokers[0]))
	Contains(t, fmt.Sprint(out, err), "skipped database", "FAILED address "+dead, "ok protocol "+c.Brokers[0],
		"FAILED broker 7 it advertises "+dead, "connection refused", "2 steps failed")
}
