package config

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"tidemark/internal/testenv"
	"tidemark/kafka"
	"tidemark/offsets"
)

func startMSK(t *testing.T, session time.Duration) *testenv.MSK {
	t.Setenv("AWS_REGION", "eu-west-3")
	return (&testenv.MSK{Region: "eu-west-3", Session: session, Keys: map[string]testenv.AWSKey{
		"ENV": {Secret: "env-secret"}, "PROFILE": {Secret: "profile-secret"}, "ROLE": {Secret: "role-secret", Token: "role/token+="},
	}}).Start(t)
}

// startSTS stands in for AWS's token service, and passes on each request with its Authorization header.
func startSTS(t *testing.T) <-chan url.Values {
	requests := make(chan url.Values, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		r.Form.Set("Authorization", r.Header.Get("Authorization"))
		requests <- r.Form
		_, _ = fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>ROLE</AccessKeyId>
			<SecretAccessKey>role-secret</SecretAccessKey><SessionToken>role/token+=</SessionToken><Expiration>%[2]s</Expiration>
			</Credentials></%[1]sResult></%[1]sResponse>`, r.Form.Get("Action"), time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	t.Cleanup(server.Close)
	t.Setenv("AWS_ENDPOINT_URL_STS", server.URL) // the roles of the chain do not heed AWS_ENDPOINT_URL
	return requests
}

func clientOf(t *testing.T, yaml, properties string) *kafka.Client {
	t.Helper()
	configs, err := load(t, yaml, properties)
	testenv.Check(t, err)
	client := kafka.NewClient(configs[0].Kafka)
	t.Cleanup(client.Close)
	return client
}

func mskSettings(msk *testenv.MSK, aws string) string {
	return fmt.Sprintf("clusters: [{name: a, brokers: %q, tls: {ca: %s}, sasl: {mechanism: aws_msk_iam, aws: {%s}}}]",
		msk.Brokers[0], msk.CA.File, aws)
}

func TestEachWayOfSigningInWithIAM(t *testing.T) {
	msk, sts := startMSK(t, 0), startSTS(t)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", fileOf(t, "[ops]\naws_access_key_id=PROFILE\naws_secret_access_key=profile-secret\n"))
	t.Setenv("AWS_CONFIG_FILE", fileOf(t, "[profile chained]\nrole_arn=arn:chained\nsource_profile=ops\n"))
	group := msk.Group(msk.Topic(1, 5), 3)
	connection := "\nbootstrap.servers=" + msk.Brokers[0] + "\nssl.truststore.type=PEM\nssl.truststore.location=" + msk.CA.File
	const handler = "\nsasl.client.callback.handler.class=" + awsIAM
	keys := map[string]string{"AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": "env-secret"}
	for name, c := range map[string]struct {
		aws, properties string
		env             map[string]string
		key             string
		askedSTS        []string
	}{
		"variables": {env: keys, key: "ENV"},
		"a profile": {aws: "profile: ops", env: keys, key: "PROFILE"},
		"a role": {aws: "role_arn: 'arn:r', external_id: x", env: keys, key: "ROLE", askedSTS: []string{
			"RoleArn:[arn:r]", "ExternalId:[x]", "RoleSessionName:[tidemark]", "Credential=ENV/", "/eu-west-3/sts/",
		}},
		"a profile's role": {aws: "profile: chained", key: "ROLE", askedSTS: []string{"Credential=PROFILE/", "RoleSessionName:[tidemark]"}},
		"a service account": {
			env: map[string]string{"AWS_ROLE_ARN": "arn:pod", "AWS_WEB_IDENTITY_TOKEN_FILE": fileOf(t, "jwt")},
			key: "ROLE", askedSTS: []string{"WebIdentityToken:[jwt]", "RoleSessionName:[tidemark]"},
		},
		"Java's mechanism": {properties: iamJAAS + ";" + handler + "IAMClientCallbackHandler", env: keys, key: "ENV"},
		"Java's role": {
			properties: iamJAAS + `awsProfileName="ops" awsRoleArn="arn:r" awsRoleSessionName="s" ` +
				`awsStsRegion="us-west-2" awsDebugCreds=true;`,
			key: "ROLE", askedSTS: []string{"RoleSessionName:[s]", "Credential=PROFILE/", "/us-west-2/sts/"},
		},
		"Java's OAUTHBEARER": {key: "PROFILE", properties: oauthJAAS + `awsProfileName="ops";` +
			handler + "IAMOAuthBearerLoginCallbackHandler" +
			"\nsasl.login.callback.handler.class=" + awsIAM + "IAMOAuthBearerLoginCallbackHandler"},
	} {
		t.Run(name, func(t *testing.T) {
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			yaml := mskSettings(msk, c.aws)
			if c.properties != "" {
				yaml = fromProperties
			}
			client := clientOf(t, yaml, c.properties+connection)
			testenv.Equal(t, "requests to STS for reading the settings", len(sts), 0)
			msk.Log()
			state, err := client.Read(t.Context(), offsets.Query{AllGroups: true})
			testenv.Check(t, err)
			testenv.Equal(t, "the group", state.Groups[0].Name, group)
			_, err = client.Try(t.Context(), msk.Brokers[0])
			testenv.Check(t, err)
			testenv.Contains(t, strings.Join(msk.Log(), ","), "sign in as "+c.key)
			testenv.Equal(t, "requests to STS, for all connections", len(sts), min(len(c.askedSTS), 1))
			if len(c.askedSTS) > 0 {
				testenv.Contains(t, fmt.Sprint(<-sts), c.askedSTS...)
			}
		})
	}
}

func TestIAMRefusalsNameTheirCause(t *testing.T) {
	msk := startMSK(t, 0)
	fails := func(aws, want string) {
		t.Helper()
		step, err := clientOf(t, mskSettings(msk, aws), "").Try(t.Context(), msk.Brokers[0])
		testenv.Equal(t, "the step", step, kafka.StepSASL)
		testenv.Contains(t, err.Error(), want)
	}
	fails("", "AWS IAM: failed to load credentials")
	t.Setenv("AWS_ACCESS_KEY_ID", "ENV")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	fails("", "the signature does not match")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "env-secret")
	fails("region: us-east-1", "the signature does not match")
}
