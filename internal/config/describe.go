package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/human"
)

// Section is a part of the settings as they were understood. It holds no secret.
type Section struct {
	Title string
	Lines []Line
}

// Line is one setting in words.
type Line struct{ Name, Text string }

// Add adds a line, unless it has no text.
func (s *Section) Add(name, text string) {
	if text != "" {
		s.Lines = append(s.Lines, Line{name, text})
	}
}

// Describe says what Build has understood.
func (f *File) Describe() (sections []Section) {
	for _, c := range f.Clusters {
		sections = append(sections, c.describe())
	}
	if o := f.OIDC; o != nil {
		s := Section{Title: "Single sign-on"}
		s.Add("issuer", SafeURL(o.Issuer))
		s.Add("client", phrases(o.ClientID, labelled("secret", o.ClientSecret)))
		s.Add("grants", human.Number(len(o.Grants)))
		sections = append(sections, s)
	}
	s := Section{Title: "Alerts"}
	for _, d := range f.Alerting.Destinations {
		s.Add("destination", phrases(d.Name, d.Kind))
	}
	for _, o := range f.Alerting.Owners {
		s.Add("owner", phrases(
			o.Team, labelled("groups", strings.Join(o.Groups, " ")), labelled("to", o.Destination), when(o.Ignore, "ignored"),
		))
	}
	for _, r := range f.Alerting.Rules {
		s.Add("rule", phrases(r.Name, r.Kind, labelled("groups", strings.Join(r.Groups, " ")), labelled("to", r.Destination)))
	}
	if len(s.Lines) > 0 {
		sections = append(sections, s)
	}
	return sections
}

// A line that has lost its place may be a secret, which would be taken for a property's name.
var propertyName = regexp.MustCompile(`^(acks|debug|retries|[a-z]+(\.[a-z]+[0-9]?)+(: [\w.]+)?)$`)

func (c *Cluster) describe() Section {
	s := Section{Title: "Cluster " + c.Name}
	brokers, _ := brokerAddresses(c.Brokers) // Build has checked them
	s.Add("brokers", strings.Join(brokers, ", "))
	s.Add("TLS", cmp.Or(c.TLS.describe(), "none"))
	s.Add("SASL", cmp.Or(c.SASL.describe(), "none"))
	s.Add("policy", phrases(
		when(c.ReadOnly, "read-only"), when(c.SecondApprover, "second approver"),
		when(c.NoLiveMoves, "no live moves"), when(c.Sandbox, "sandbox"),
	))
	if r := c.SchemaRegistry; r != nil {
		for _, address := range r.urls() {
			s.Add("registry", SafeURL(address))
		}
		s.Add("registry sign-in", phrases(
			labelled("user", r.Username), labelled("password", r.Password), r.OAuth.describe(), labelled("headers", namesOf(r.Headers)),
		))
		s.Add("registry TLS", r.TLS.describe())
		s.Add("registry proxy", when(r.Proxy != "", SafeURL(string(r.Proxy))))
	}
	for _, source := range c.Sources {
		table := SafeURL(string(source.Database)) + ", offset " + source.Offset
		s.Add("source "+source.Name, cmp.Or(labelled("ZooKeeper", source.ZooKeeper), table))
	}
	names := slices.DeleteFunc(slices.Clone(c.unused), func(key string) bool { return !propertyName.MatchString(key) })
	others := len(c.unused) - len(names)
	s.Add("not used", phrases(append(names, when(others > 0, human.Count(others, "other line")))...))
	return s
}

func (t *TLS) describe() string {
	if t == nil {
		return ""
	}
	const inline = "in the properties"
	return phrases(
		"trusts "+cmp.Or(phrases(t.CA, when(t.caText != "", "the certificates "+inline)), "the system's authorities"),
		labelled("certificate", cmp.Or(t.Cert, when(t.certText != "", inline))), labelled("key", t.Key),
		when(t.SkipHostCheck, "host names are not checked"), when(t.minVersion != 0, "TLS 1.3 only"),
	)
}

func (s *SASL) describe() string {
	if s == nil {
		return ""
	}
	k, a := s.Kerberos, s.AWS
	return phrases(
		s.Mechanism, labelled("user", s.Username), labelled("principal", k.Principal), labelled("password", s.Password),
		when(s.Mechanism == oauthBearer, s.OAuth.describe()), labelled("extensions", namesOf(s.Extensions)),
		labelled("keytab", k.Keytab), labelled("ticket cache", k.TicketCache),
		labelled("service", k.ServiceName), labelled("realms in", k.Config),
		labelled("region", a.Region), labelled("profile", a.Profile), labelled("access key", a.keyID),
		when(s.Mechanism == mskIAM && a.Profile == "" && a.keyID == "", "AWS's default credentials"),
		labelled("role", a.RoleARN), labelled("session", a.SessionName),
		labelled("external id", a.ExternalID), labelled("STS in", a.STSRegion),
	)
}

func (o *OAuth) describe() string {
	if o == nil {
		return ""
	}
	if given := cmp.Or(labelled("token", o.Token), labelled("token in", o.TokenFile)); given != "" {
		return given
	}
	return phrases(
		"tokens from "+SafeURL(o.TokenURL), labelled("for which it", o.TokenTLS.describe()), labelled("client", o.ClientID),
		labelled("client secret", o.ClientSecret), labelled("assertion in", o.AssertionFile), labelled("refresh token", o.RefreshToken),
		labelled("scope", o.Scope), labelled("audience", o.Audience),
	)
}

// labelled is empty for an empty value. A Secret masks itself.
func labelled[T string | Secret](label string, value T) string {
	return when(value != "", fmt.Sprintf("%s %v", label, value))
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func phrases(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func namesOf[V any](values map[string]V) string {
	return strings.Join(slices.Sorted(maps.Keys(values)), " ")
}
