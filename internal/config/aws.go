package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/oauth2"
)

// AWS says as whom to sign in to MSK. What it leaves out comes from AWS's own chain of credentials.
type AWS struct {
	Region      string `yaml:"region"`
	Profile     string `yaml:"profile"`
	RoleARN     string `yaml:"role_arn"`
	SessionName string `yaml:"session_name"`
	ExternalID  Secret `yaml:"external_id"`
	STSRegion   string `yaml:"sts_region"`

	keyID, secretKey, sessionToken Secret // with which a properties file assumes the role
}

var mskHost = regexp.MustCompile(`\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com\b`)

// build reads AWS's variables and files. Credentials are first asked for at a sign-in.
func (a *AWS) build(brokers []string) (oauth2.TokenSource, error) {
	if a.RoleARN == "" && a.STSRegion+string(a.ExternalID+a.keyID+a.secretKey) != "" {
		return nil, errors.New("AWS IAM: an external id, an STS region and a role's keys need the role's ARN")
	}
	if host := mskHost.FindStringSubmatch(strings.Join(brokers, ",")); host != nil {
		a.Region = cmp.Or(a.Region, host[1])
	}
	chain, err := awsconfig.LoadDefaultConfig(context.Background(), a.options()...)
	if err != nil {
		return nil, fmt.Errorf("AWS IAM: %w", err)
	}
	if chain.Region == "" {
		return nil, errors.New("AWS IAM needs a region, which the brokers' names do not tell: set AWS_REGION, or aws: {region: …}")
	}
	a.Region = chain.Region
	provider := chain.Credentials
	if a.RoleARN != "" {
		client := sts.NewFromConfig(chain, func(o *sts.Options) { o.Region = cmp.Or(a.STSRegion, a.Region) })
		provider = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(client, a.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.Duration = a.sessionName(""), time.Hour
			if a.ExternalID != "" {
				o.ExternalID = new(string(a.ExternalID))
			}
		}), renewEarly)
	}
	return tokenFunc(func() (*oauth2.Token, error) {
		ctx, cancel := context.WithTimeout(context.Background(), tokenTimeout)
		defer cancel()
		token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, a.Region, provider)
		if err != nil {
			return nil, fmt.Errorf("AWS IAM: %w", err)
		}
		return &oauth2.Token{AccessToken: token}, nil
	}), nil
}

func (a *AWS) options() []func(*awsconfig.LoadOptions) error {
	options := []func(*awsconfig.LoadOptions) error{
		awsconfig.WithRegion(a.Region),
		awsconfig.WithSharedConfigProfile(a.Profile),
		awsconfig.WithDefaultsMode(aws.DefaultsModeStandard), // the mode "auto" would use the network here
		awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithCredentialsCacheOptions(renewEarly),
		awsconfig.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = a.sessionName(o.RoleSessionName)
		}),
		awsconfig.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = a.sessionName(o.RoleSessionName)
		}),
	}
	if a.keyID != "" {
		keys := credentials.NewStaticCredentialsProvider(string(a.keyID), string(a.secretKey), string(a.sessionToken))
		options = append(options, awsconfig.WithCredentialsProvider(keys))
	}
	return options
}

// sessionName is part of the principal, which a broker does not let a connection change. AWS would make up a new one each time.
func (a *AWS) sessionName(fromChain string) string {
	return cmp.Or(a.SessionName, fromChain, "tidemark")
}

func renewEarly(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = minTokenLife }
