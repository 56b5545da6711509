package auth

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"tidemark/offsets/access"
)

const googleIssuer = "https://accounts.google.com"

// claims is what the provider says of somebody: the JSON of the ID token, and then that of UserInfo, if it was asked.
type claims []gjson.Result

// find returns a claim by its name, or else by a path like realm_access.roles.
func (c claims) find(name string) gjson.Result {
	for _, source := range c {
		for _, path := range []string{gjson.Escape(name), name} {
			if claim := source.Get(path); claim.Type != gjson.Null {
				return claim
			}
		}
	}
	return gjson.Result{}
}

// email returns the address, in lower case, if the provider vouches for it. It reports whether the provider has said so either way.
func (c claims) email() (address string, said bool) {
	for _, source := range c {
		verified := source.Get("email_verified")
		if !verified.Exists() {
			verified = source.Get("xms_edov") // which Entra ID sends in its place
		}
		address = FoldAddress(source.Get("email").Str)
		if address == "" || !verified.Exists() {
			continue
		}
		// A private Google account can carry a company's address, and keeps it when its owner leaves. Only a company's own has hd.
		private := c.find("iss").Str == googleIssuer && c.find("hd").Str == "" && domainOf(address) != "gmail.com"
		if !verified.Bool() || private {
			return "", true
		}
		return address, true
	}
	return "", false
}

// FoldAddress puts an email address or a domain in lower case. It changes only ASCII letters,
// since strings.ToLower would turn a Kelvin sign into the k of somebody else's address.
func FoldAddress(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, text)
}

func domainOf(address string) string {
	if at := strings.LastIndexByte(address, '@'); at > 0 {
		return address[at+1:]
	}
	return ""
}

// names lists what a new account may be called, best first. The last is of the subject alone.
func (c claims) names() []string {
	name, email, tag := c.find("preferred_username").Str, c.find("email").Str, fmt.Sprintf("-%x", Digest(c.find("sub").Str)[:5])
	names := []string{name, email, name + tag, email + tag, "user" + tag}
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	return slices.DeleteFunc(names, func(name string) bool { return checkName(name) != nil })
}

func (o *OIDC) lacksGroups(c claims) bool {
	return len(o.Grants) > 0 && !c.find(o.GroupsClaim).Exists()
}

func (o *OIDC) grantsByEmail() bool { return len(o.EmailGrants)+len(o.DomainGrants) > 0 }

// needsUserInfo reports whether some grant depends on a claim that is not there.
func (o *OIDC) needsUserInfo(c claims) bool {
	_, emailSaid := c.email()
	return o.lacksGroups(c) || o.grantsByEmail() && !emailSaid
}

// grantsFor returns the grants that some claims give. The caveat names what the provider left out that might have given more.
func (o *OIDC) grantsFor(c claims) (grants access.Grants, caveat string) {
	for _, group := range c.find(o.GroupsClaim).Array() {
		grants = append(grants, o.Grants[group.String()]...)
	}
	address, _ := c.email()
	grants = slices.Concat(grants, o.EmailGrants[address], o.DomainGrants[domainOf(address)])

	var caveats []string
	switch {
	case !o.lacksGroups(c):
	case c.find("_claim_names.groups").Exists() || c.find("hasgroups").Bool():
		caveats = append(caveats, "The identity provider left the groups out, as Entra ID does for somebody in more than 200. "+
			"An admin can have it send only the groups that are assigned to Tidemark.")
	default:
		caveats = append(caveats, fmt.Sprintf("The identity provider sent no %q claim, so the groups are not known. "+
			"Either there are none, or an admin needs to check scopes and groups_claim.", o.GroupsClaim))
	}
	if o.grantsByEmail() && address == "" {
		caveats = append(caveats, "The identity provider vouched for no email address.")
	}
	return grants, strings.Join(caveats, " ")
}
