package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	krb5config "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"tidemark/kafka"
)

// Kerberos says as whom to get tickets. With neither a keytab nor a password, they come from a ticket cache.
type Kerberos struct {
	Principal   string `yaml:"principal"`
	Keytab      string `yaml:"keytab"`
	TicketCache string `yaml:"ticket_cache"`
	ServiceName string `yaml:"service_name"`
	Config      string `yaml:"config"`
}

// build fills in the defaults, which are those of MIT Kerberos, and reads the files.
func (k *Kerberos) build(password Secret) (*kafka.Kerberos, error) {
	k.ServiceName = cmp.Or(k.ServiceName, "kafka")
	k.Config = cmp.Or(k.Config, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	realms, err := krb5config.Load(k.Config)
	if err != nil {
		return nil, fmt.Errorf("the Kerberos settings in %s: %w", k.Config, err)
	}
	name, realm, _ := strings.Cut(k.Principal, "@")
	built := &kafka.Kerberos{
		Name: name, Realm: cmp.Or(realm, realms.LibDefaults.DefaultRealm), Service: k.ServiceName, ConfigFile: k.Config,
		Keytab: strings.TrimPrefix(k.Keytab, "FILE:"), Password: string(password),
	}
	switch {
	case k.Keytab != "" && password != "", k.TicketCache != "" && k.Keytab+string(password) != "":
		err = errors.New("give Kerberos only one of a keytab, a password and a ticket cache")
	case k.Keytab == "" && password == "":
		err = k.useTicketCache(built)
	case name == "" || built.Realm == "":
		err = errors.New("a Kerberos keytab or password needs its principal, like tidemark@EXAMPLE.COM")
	case k.Keytab != "":
		err = checkKeytab(built.Keytab, name+"@"+built.Realm)
	}
	if err != nil {
		return nil, err
	}
	k.Principal = built.Name + "@" + built.Realm
	hasKDC := func(r krb5config.Realm) bool { return r.Realm == built.Realm && len(r.KDC) > 0 }
	if !realms.LibDefaults.DNSLookupKDC && !slices.ContainsFunc(realms.Realms, hasKDC) {
		return nil, fmt.Errorf(
			"%s names no kdc for the realm %s, and lacks dns_lookup_kdc = true; the files that it includes are not read",
			k.Config, built.Realm,
		)
	}
	return built, nil
}

var cacheKind = regexp.MustCompile(`^([A-Z]{2,}):`)

func (k *Kerberos) useTicketCache(built *kafka.Kerberos) error {
	k.TicketCache = strings.TrimPrefix(cmp.Or(k.TicketCache, os.Getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid())), "FILE:")
	if kind := cacheKind.FindStringSubmatch(k.TicketCache); kind != nil {
		return fmt.Errorf("a Kerberos ticket cache of the kind %s cannot be read; use a keytab, or kinit -c FILE:PATH", kind[1])
	}
	name, realm, err := kafka.TicketCacheOwner(k.TicketCache)
	if err != nil {
		return fmt.Errorf("with no keytab or password, Kerberos (GSSAPI) needs a ticket from kinit: %w", err)
	}
	if k.Principal != "" && k.Principal != name && k.Principal != name+"@"+realm {
		return fmt.Errorf("the ticket cache %s is that of %s@%s, not of %s", k.TicketCache, name, realm, k.Principal)
	}
	built.Name, built.Realm, built.TicketCache = name, realm, k.TicketCache
	return nil
}

func checkKeytab(path, principal string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("the keytab: %w", err)
	}
	keys := keytab.New()
	if keys.Unmarshal(content) != nil { // whose error may quote keys
		return fmt.Errorf("%s is not a keytab", path)
	}
	var owners []string
	for _, entry := range keys.Entries {
		owners = append(owners, entry.Principal.String())
	}
	if slices.Contains(owners, principal) {
		return nil
	}
	slices.Sort(owners)
	return fmt.Errorf("the keytab %s has no key of %s, only of: %s", path, principal, strings.Join(slices.Compact(owners), ", "))
}
