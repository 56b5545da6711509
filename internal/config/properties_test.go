package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"tidemark/internal/testenv"
)

const (
	overTLS    = "bootstrap.servers=k:1\nsecurity.protocol=SASL_SSL\n"
	kcat       = overTLS + "sasl.mechanisms=PLAIN\nsasl.username=u\n"
	jaas       = overTLS + "sasl.mechanism=PLAIN\nsasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "
	oauthJAAS  = overTLS + "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=" + kafkaOAuth + "OAuthBearerLoginModule required "
	iamJAAS    = "security.protocol=SASL_SSL\nsasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=" + awsIAM + "IAMLoginModule required "
	krb5JAAS   = overTLS + "sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required "
	registry   = "bootstrap.servers=k:1\nschema.registry.url=https://r\n"
	kafkasOwn  = "org.apache.kafka.common.config.provider."
	providerIs = "\nconfig.providers=p\nconfig.providers.p.class=" + kafkasOwn
)

// understood returns what check would print.
func understood(t *testing.T, yaml, properties string) (text string) {
	t.Helper()
	file, _, err := loadFile(t, yaml, properties)
	testenv.Check(t, err)
	for _, section := range file.Describe() {
		for _, line := range section.Lines {
			text += line.Name + ": " + line.Text + "\n"
		}
	}
	return text
}

func TestPasswordsAreReadAsTheirOwnClientsReadThem(t *testing.T) {
	t.Setenv("KAFKA_SECRET", "from a variable")
	secrets, alone := fileOf(t, "other=1\nkafka.password = from a file\n"), fileOf(t, "from a folder\n")
	for properties, want := range map[string]string{
		kcat + `sasl.password=a\b\u"#;\` + "\nclient.id=c":                   `a\b\u"#;\`,
		kcat + `sasl.password=a\=b\:c\\=`:                                    `a=b:c\=`,
		kcat + "sasl.password=${not:declared}":                               "${not:declared}",
		jaas + `/* who */ username=u /* password="old" */ password="p" ;`:    "p",
		jaas + `username="u" password="/* kept */ // too"; // it's a note`:   "/* kept */ // too",
		jaas + `username="u" // a note\n password='it\\'s\\t\\101\\\\';`:     "it's\tA\\",
		jaas + `username="u" password="Endpoint=sb://n/;SharedAccessKey==";`: "Endpoint=sb://n/;SharedAccessKey==",

		jaas + `username="u" password="${p:KAFKA_SECRET}";` + providerIs + "EnvVarConfigProvider\nclient.id=${p:UNSET}": "from a variable",
		kcat + "sasl.password=${p:" + secrets + ":kafka.password}" + providerIs + "FileConfigProvider":                  "from a file",
		kcat + "sasl.password=${p:" + filepath.Dir(alone) + ":file}" + providerIs + "DirectoryConfigProvider\n" +
			"config.providers.p.param.allowed.paths=/nowhere, " + filepath.Dir(alone): "from a folder",
	} {
		configs, err := load(t, fromProperties, properties)
		if err != nil || configs[0].Kafka.SASL.Username != "u" || configs[0].Kafka.SASL.Password != want {
			t.Errorf("%s\nwant %q, got %+v, %v", properties, want, configs, err)
		}
	}
}

// kerberosFiles sets up a krb5.conf, and returns a keytab of app@EXAMPLE.TEST.
func kerberosFiles(t *testing.T) string {
	t.Setenv("KRB5_CONFIG", fileOf(t, "[libdefaults]\ndefault_realm = EXAMPLE.TEST\n[realms]\nEXAMPLE.TEST = {\nkdc = 127.0.0.1:1\n}\n"))
	keys := keytab.New()
	testenv.Check(t, keys.AddEntry("app", "EXAMPLE.TEST", "hunter2", time.Now(), 1, etypeID.AES128_CTS_HMAC_SHA1_96))
	content, err := keys.Marshal()
	testenv.Check(t, err)
	return fileOf(t, string(content))
}

func TestWhatWasUnderstoodIsSaidWithoutSecrets(t *testing.T) {
	ca, keys, token := testenv.NewAuthority(t), kerberosFiles(t), fileOf(t, "hunter2")
	pem, err := os.ReadFile(ca.File)
	testenv.Check(t, err)
	for properties, want := range map[string]string{
		"bootstrap.servers=a:1, b:2,\ngroup.id=g\nsasl.password=hunter2\nhunter2": "brokers: a:1, b:2\nTLS: none\nSASL: none\n" +
			"not used: group.id, sasl.password, 1 other line\n",
		kcat + "sasl.password=hunter2\nssl.ca.location=probe\nssl.endpoint.identification.algorithm=none": "TLS: trusts the system's " +
			"authorities, host names are not checked\nSASL: PLAIN, user u, password (secret)",
		kcat + "sasl.password=hunter2\nssl.ca.location=" + filepath.Dir(ca.File):                 "trusts " + filepath.Dir(ca.File),
		kcat + "sasl.password=hunter2\nssl.ca.pem=" + strings.ReplaceAll(string(pem), "\n", " "): "certificates in the properties",

		oauthJAAS + `oauth.client.id="c" oauth.client.secret="hunter2" ` +
			`oauth.token.endpoint.uri="https://idp/t?key=hunter2" oauth.scope="s" ` +
			`oauth.ssl.truststore.location="` + ca.File + `" oauth.ssl.truststore.type="PEM" oauth.username.claim="name" ` +
			`oauth.sasl.extension.pool="hunter2";`: "tokens from https://idp/t?(secret), for which it trusts " + ca.File +
			", client c, client secret (secret), scope s, extensions pool\nnot used: sasl.jaas.config: oauth.username.claim",
		oauthJAAS + `oauth.access.token="hunter2";`:                          "OAUTHBEARER, token (secret)",
		oauthJAAS + ";\nsasl.oauthbearer.token.endpoint.url=file://" + token: "token in " + token,
		overTLS + "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=c\n" +
			"sasl.oauthbearer.client.secret=hunter2\nsasl.oauthbearer.token.endpoint.url=https://idp\n" +
			"sasl.oauthbearer.extensions=logicalCluster=l,identityPoolId=p": "client secret (secret), " +
			"extensions identityPoolId logicalCluster",

		krb5JAAS + `useKeyTab=true useTicketCache=true keyTab="` + keys + `" principal="app" serviceName="k";`: "GSSAPI, principal " +
			"app@EXAMPLE.TEST, keytab " + keys + ", service k,",
		overTLS + "sasl.kerberos.principal=app\nsasl.password=hunter2": "principal app@EXAMPLE.TEST, password (secret), service kafka",

		iamJAAS + ";\nbootstrap.servers=b-1.a.abc.c2.kafka.eu-west-3.amazonaws.com:9098": "region eu-west-3, AWS's default credentials",
		iamJAAS + `awsRoleArn="arn:r" awsRoleExternalId="hunter2" awsRoleAccessKeyId="hunter2" awsRoleSecretAccessKey="hunter2";` +
			"\nbootstrap.servers=boot-a.c1.kafka-serverless.us-east-2.amazonaws.com:9098": "us-east-2, access key (secret), role arn:r",

		registry + "basic.auth.user.info=u:hunter2\nschema.registry.ssl.truststore.location=" + ca.File: "registry: https://r\n" +
			"registry sign-in: user u, password (secret)\nregistry TLS: trusts " + ca.File,
		registry + "schema.registry.url=https://u:hunter2@a, https://hunter2@b,": "https://u:(secret)@a\nregistry: https://(secret)@b\n",
		"bootstrap.servers=k:1\nbasic.auth.user.info=u:hunter2":                  "not used: basic.auth.user.info",
	} {
		if got := understood(t, fromProperties, properties); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\nwant %q, got\n%s", properties, want, got)
		}
	}
}

func TestARegistryOfTheSettingsGoesBeforeThatOfTheProperties(t *testing.T) {
	const yaml = "clusters: [{name: a, command_config: client.properties, schema_registry: {url: 'https://%s'}}]"
	const properties = registry + "basic.auth.user.info=u:p"
	testenv.Contains(t, understood(t, fmt.Sprintf(yaml, "r"), properties), "registry sign-in: user u")
	testenv.Contains(t, understood(t, fmt.Sprintf(yaml, "other"), properties),
		"https://other\nnot used: basic.auth.user.info, schema.registry.url")
}

func TestPropertiesThatCannotBeHonouredAreNamed(t *testing.T) {
	keys, secrets := kerberosFiles(t), fileOf(t, "password=hunter2")
	withFile := "sasl.password=${p:" + secrets + ":password}" + providerIs + "FileConfigProvider"
	for properties, want := range map[string]string{
		kcat + "sasl.password=hunter2\nenable.ssl.certificate.verification=false": "stand: enable.ssl.certificate.verification",
		kcat + "sasl.password=hunter2\nsasl.mechanism=SCRAM-SHA-256":              "stand: sasl.mechanisms",
		kcat + "sasl.password=hunter2\nssl.ca.pem=text":                           "there are none in it",
		kcat + "sasl.password=hunter2\xe9":                                        "sasl.password is not in UTF-8",
		overTLS + "sasl.username=u\nsasl.password=hunter2":                        "sasl.mechanism is missing",
		"bootstrap.servers=,":                                                     "it has no brokers",
		`bootstrap.servers="k:1"`:                                                 "is not HOST:PORT",
		"bootstrap.servers=k:1 # a note":                                          "is not HOST:PORT",

		jaas + "username=u // a note \\\n password=hunter2;":  "does not end in a semicolon",
		iamJAAS + "\\ \n awsRoleArn=\"arn:r\";":               "does not end in a semicolon",
		jaas + `username=u password="hunter2;`:                "an option is not like",
		jaas + "username=u password=hunter2; Other required;": "give one login module",

		kcat + "sasl.password=${env:HOME}":                                               "it needs to be in config.providers",
		kcat + "sasl.password=${p:TIDEMARK_UNSET}" + providerIs + "EnvVarConfigProvider": "TIDEMARK_UNSET is not set",
		kcat + "sasl.password=${p:a}" + providerIs + "Vault":                             "Vault cannot be honoured",
		kcat + strings.Replace(withFile, ":password", ":other", 1):                       "it has no other",
		kcat + withFile + "\nconfig.providers.p.param.allowed.paths=/nowhere":            "not in its allowed.paths",
		kcat + "sasl.password=${p:HOME}" + providerIs + "EnvVarConfigProvider\n" +
			"config.providers.p.param.allowlist.pattern=KAFKA_.*": "does not allow HOME",

		registry + "basic.auth.credentials.source=CUSTOM":                             "stand: basic.auth.credentials.source",
		registry + "bearer.auth.credentials.source=CUSTOM\nbearer.auth.token=hunter2": "stand: bearer.auth.credentials.source",
		registry + "schema.registry.ssl.cipher.suites=X":                              "stand: schema.registry.ssl.cipher.suites",
		registry + "basic.auth.credentials.source=SASL_INHERIT":                       "but there are none",
		registry + "basic.auth.user.info=u:hunter2\nbearer.auth.token=hunter2":        "but not both",

		krb5JAAS + `useKeyTab=true keyTab="` + keys + `" principal="other";`:  "no key of other@EXAMPLE.TEST, only of: app@EXAMPLE.TEST",
		krb5JAAS + `useKeyTab=true keyTab="` + secrets + `" principal="app";`: "is not a keytab",
		krb5JAAS + `useKeyTab=true keyTab="` + keys + `";`:                    "needs its principal",
		krb5JAAS + `useTicketCache=true ticketCache="KEYRING:persistent:0";`:  "of the kind KEYRING cannot be read",
		krb5JAAS + `principal="app@ELSEWHERE" password="hunter2";`:            "no kdc for the realm ELSEWHERE",
		overTLS + "sasl.kerberos.kinit.cmd=echo hunter2 | kinit":              "stand: sasl.kerberos.kinit.cmd",

		iamJAAS + ";\nbootstrap.servers=k:1":                                   "needs a region",
		iamJAAS + "awsProfileName=none;\nbootstrap.servers=k:1":                "none",
		iamJAAS + ";\nbootstrap.servers=k:1\nsecurity.protocol=SASL_PLAINTEXT": "needs TLS",
	} {
		_, err := load(t, fromProperties, properties)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\nwant %q, got %v", properties, want, err)
		}
	}
}

func TestURLsAreShownWithoutSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://u:hunter2@db:5432/d?sslmode=require": "postgres://u:(secret)@db:5432/d?(secret)",
		"postgres://u:12/hunter2@db/d":                   "postgres://(secret)",
		"postgres://u:hunter2#@db/d":                     "(secret)",
		"host=db password=hunter2":                       "(secret)",
		"host=db password=hunter2://":                    "(secret)",
		"u:hunter2@tcp(db)/d":                            "(secret)",
	} {
		testenv.Equal(t, text, SafeURL(text), want)
	}
}

func FuzzProperties(f *testing.F) {
	for _, seed := range []string{
		plain + ";", kcat + `sasl.password=\`, oauthJAAS + `oauth.access.token="t" extension_a=b;`,
		krb5JAAS + "useKeyTab=true;", iamJAAS + ";",
		registry + "bearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT", kcat + "sasl.password=${p:a:b}\nconfig.providers=p",
		"security.protocol=SSL\nssl.truststore.certificates=-----BEGIN CERTIFICATE----- AA== -----END CERTIFICATE-----",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		s, err := parseProperties(content)
		if err != nil || strings.Contains(fmt.Sprint(s), kafkasOwn) { // which would read this machine's files
			return
		}
		var c Cluster
		if c.honour(s) == nil && c.SASL != nil && loginModules[c.SASL.Mechanism] == "" {
			t.Errorf("the mechanism %q was accepted", c.SASL.Mechanism)
		}
		c.describe()
	})
}

// Whatever a value holds, and whatever comments stand around it, it is read back.
func FuzzJAAS(f *testing.F) {
	f.Add(`p"/*\`, `it's "a" // note`)
	f.Fuzz(func(t *testing.T, value, note string) {
		_, _, _ = parseJAAS(value)
		_, _, _ = parseJAAS("Module required " + value)
		quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
		block, line := "/* "+strings.ReplaceAll(note, "*", "")+" */", "//"+strings.ReplaceAll(note, "\n", "")+"\n"
		module, options, err := parseJAAS(block + "a.Module required" + line + "a=" + quoted + block + "b = c;" + line)
		if err != nil || module != "a.Module" || !maps.Equal(options, map[string]string{"a": value, "b": "c"}) {
			t.Errorf("%q, %q, %v", module, options, err)
		}
	})
}
