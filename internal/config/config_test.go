package config

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tidemark/internal/cluster"
)

func load(t *testing.T, yaml, properties string) ([]cluster.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"t.yaml": yaml, "client.properties": properties} {
		if err := os.WriteFile(filepath.Clean(name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	file, err := Read("t.yaml")
	if err != nil {
		return nil, err
	}
	return file.Build(cluster.Config{}, &url.URL{Path: "/"})
}

const (
	fromProperties = "clusters: [{name: a, command_config: client.properties}]"
	plain          = `bootstrap.servers=k:1
security.protocol=SASL_PLAINTEXT
sasl.mechanism=PLAIN
sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="u" password="hunter2"`
)

func TestBadSettingsAreNamedAndSecretsAreNot(t *testing.T) {
	for want, files := range map[string][2]string{
		"line 3: readonly is not a setting here": {"clusters:\n- name: a\n  readonly: true"},
		"the variable TIDEMARK_UNSET is not set": {"clusters: [{name: a, sasl: {password: {env: TIDEMARK_UNSET}}}]"},
		"cluster 2 needs a name of its own":      {"clusters: [{name: a, brokers: 'k:1'}, {name: a, brokers: 'k:1'}]"},
		"needs a username and a password": {
			"clusters: [{name: a, brokers: 'k:1', sasl: {mechanism: plain, password: hunter2}}]",
		},
		"more than one YAML document":              {"clusters: []\n---\nclusters: []"},
		"sasl.mechanism GSSAPI cannot be honoured": {fromProperties, "security.protocol=SASL_SSL"},
		"as they stand: ssl.cipher.suites": {
			fromProperties, "bootstrap.servers=k:1\nsecurity.protocol=ssl\nssl.cipher.suites=X",
		},
		"as they stand: sasl.jaas.config: tokenauth": {fromProperties, plain + " tokenauth=true;"},
		"sasl.client.callback.handler.class":         {fromProperties, plain + ";\nsasl.client.callback.handler.class=Mine"},
		"the module Mine cannot be honoured":         {fromProperties, plain + ";\nsasl.jaas.config=Mine required password=hunter2;"},
		"the trusted certificates: open trust.jks: no ": {
			fromProperties, "bootstrap.servers=k:1\nsecurity.protocol=SSL\nssl.truststore.location=trust.jks",
		},
	} {
		if _, err := load(t, files[0], files[1]); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestPropertiesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		plain + ";", "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n") + ";\r\n",
		"# a comment\n\n" + strings.ReplaceAll(plain, " ", " \\\n    ") + " ;  ",
		strings.ReplaceAll(plain, `"`, "'") + ";\nrequest.timeout.ms: 5", strings.ReplaceAll(plain, "SASL_PLAINTEXT", " sasl_plaintext "),
	} {
		configs, err := load(t, fromProperties, text)
		if err != nil || configs[0].Kafka.SASL.Username+configs[0].Kafka.SASL.Password+configs[0].Kafka.Brokers[0] != "uhunter2k:1" {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzProperties(f *testing.F) {
	f.Add([]byte(plain))
	f.Add([]byte("security.protocol=SSL\nssl.truststore.certificates=-----BEGIN CERTIFICATE----- AA== -----END CERTIFICATE-----"))
	f.Fuzz(func(t *testing.T, content []byte) {
		var c Cluster
		if c.parseProperties(content) == nil && c.SASL != nil && c.SASL.Mechanism == "" {
			t.Error("a sign-in has no mechanism")
		}
	})
}
