package config

import (
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tidemark/internal/cluster"
	"tidemark/internal/testenv"
)

// TestMain keeps the tests from AWS, and from this machine's own credentials and realms.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "KRB5") {
			_ = os.Unsetenv(name)
		}
	}
	// A request for any host but this one goes to this proxy, and ends the tests.
	trap := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { log.Fatal("a stray request for ", r.Host) }))
	defer trap.Close()
	for name, value := range map[string]string{
		"HTTP_PROXY": trap.URL, "HTTPS_PROXY": trap.URL, "NO_PROXY": "127.0.0.1",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL_STS": trap.URL,
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "KRB5_CONFIG": os.DevNull, "KRB5CCNAME": os.DevNull,
	} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

func load(t *testing.T, yaml, properties string) ([]cluster.Config, error) {
	t.Helper()
	_, configs, err := loadFile(t, yaml, properties)
	return configs, err
}

// fileOf writes a file, and returns its path.
func fileOf(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	testenv.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func loadFile(t *testing.T, yaml, properties string) (*File, []cluster.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"t.yaml": yaml, "client.properties": properties} {
		if err := os.WriteFile(filepath.Clean(name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	file, err := Read("t.yaml")
	if err != nil {
		return nil, nil, err
	}
	configs, err := file.Build(cluster.Config{}, &url.URL{Path: "/"})
	return file, configs, err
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
		"more than one YAML document":        {"clusters: []\n---\nclusters: []"},
		"(GSSAPI) needs a ticket from kinit": {fromProperties, "bootstrap.servers=k:1\nsecurity.protocol=SASL_SSL"},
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
		strings.ReplaceAll(plain, `"`, "'") + ";\nrequest.timeout.ms: 5",
		strings.ReplaceAll(plain, "SASL_PLAINTEXT", " sasl_plaintext ") + ";",
	} {
		configs, err := load(t, fromProperties, text)
		if err != nil || configs[0].Kafka.SASL.Username+configs[0].Kafka.SASL.Password+configs[0].Kafka.Brokers[0] != "uhunter2k:1" {
			t.Errorf("%q: %v", text, err)
		}
	}
}
