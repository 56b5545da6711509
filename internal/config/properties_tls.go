package config

import (
	"crypto/tls"
	"regexp"
	"strings"
)

func (c *Cluster) takeTLS(s settings) error {
	c.TLS = s.tls("ssl.")
	s.allow("enable.ssl.certificate.verification", "true")
	return nil
}

// optionalTLS is nil where no property has the prefix.
func (s settings) optionalTLS(prefix string) *TLS {
	if t := s.tls(prefix); *t != (TLS{}) {
		return t
	}
	return nil
}

// tls takes Java's and librdkafka's names after a prefix, like "ssl." or "schema.registry.ssl.".
func (s settings) tls(prefix string) *TLS {
	s.allow(prefix+"ca.location", "probe") // for the system's
	algorithm, set := s[prefix+"endpoint.identification.algorithm"]
	t := &TLS{
		CA:           s.take(prefix+"truststore.location", prefix+"ca.location"),
		CAPassword:   s.secret(prefix + "truststore.password"),
		caText:       unfold(s.take(prefix+"truststore.certificates", prefix+"ca.pem")),
		Cert:         s.take(prefix+"keystore.location", prefix+"certificate.location"),
		CertPassword: s.secret(prefix + "keystore.password"),
		Key:          s.take(prefix + "key.location"),
		KeyPassword:  s.secret(prefix + "key.password"),
		certText: unfold(s.take(prefix+"keystore.certificate.chain", prefix+"certificate.pem")) +
			unfold(s.take(prefix+"keystore.key", prefix+"key.pem")),
		SkipHostCheck: set && (algorithm == "" || strings.EqualFold(algorithm, "none")),
	}
	if protocols := s[prefix+"enabled.protocols"]; strings.Contains(protocols, "TLSv1.2") {
		delete(s, prefix+"enabled.protocols")
	} else if strings.Contains(protocols, "TLSv1.3") {
		t.minVersion = tls.VersionTLS13
		delete(s, prefix+"enabled.protocols")
	}
	s.allow(prefix+"endpoint.identification.algorithm", "", "none", "https")
	s.allow(prefix+"protocol", "TLS", "TLSv1.2", "TLSv1.3")
	s.allow(prefix+"truststore.type", "JKS", "PKCS12", "PEM")
	s.allow(prefix+"keystore.type", "JKS", "PKCS12", "PEM")
	s.allow(prefix+"keymanager.algorithm", "SunX509")
	s.allow(prefix+"trustmanager.algorithm", "PKIX")
	delete(s, prefix+"client.auth") // a broker's setting, which is often copied along
	return t
}

var foldedPEM = regexp.MustCompile(`(-----BEGIN [^-]+-----)([^-]*)(-----END [^-]+-----)`)

// unfold gives back the line ends that PEM loses in a property. Other text is kept, so that it is refused rather than lost.
func unfold(text string) string {
	return foldedPEM.ReplaceAllStringFunc(text, func(folded string) string {
		block := foldedPEM.FindStringSubmatch(folded)
		return "\n" + block[1] + "\n" + strings.Join(strings.Fields(block[2]), "") + "\n" + block[3] + "\n"
	})
}
