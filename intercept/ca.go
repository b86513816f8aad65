package intercept

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	day = 24 * time.Hour
	// A CA is replaced when it is loaded with less than caRenewal left, which
	// is then longer than a daemon runs.
	caLifetime   = 5 * 365 * day
	caRenewal    = 365 * day
	leafLifetime = 7 * day
	leafRenewal  = day
	// backdating allows for a clock that is set back.
	backdating = day
	maxLeaves  = 256
)

// An authority is the CA, which signs certificates for the hosts whose TLS the
// proxy opens. Its name constraints make it worthless for any other host.
type authority struct {
	cert *x509.Certificate
	key  crypto.Signer

	mu     sync.Mutex
	leaves map[string]*tls.Certificate
}

// certPEM returns the certificate that a client must trust.
func (ca *authority) certPEM() []byte { return encodePEM("CERTIFICATE", ca.cert.Raw) }

// renewed returns a CA that serves targets: ca itself if it can. ca may be nil.
func (ca *authority) renewed(targets []target, now time.Time) (*authority, error) {
	if ca == nil || !validFor(ca.cert, now, caRenewal) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		return newCA(key, pkix.Name{CommonName: "amp local CA " + rand.Text()[:8]}, targets, now)
	}
	if slices.ContainsFunc(targets, func(t target) bool { return !ca.permits(t.host) }) {
		// With the same key and name, running agents go on trusting it for the hosts that they knew.
		return newCA(ca.key, ca.cert.Subject, targets, now)
	}
	return ca, nil
}

func newCA(key crypto.Signer, name pkix.Name, targets []target, now time.Time) (*authority, error) {
	template := &x509.Certificate{
		Subject:                     name,
		NotBefore:                   now.Add(-backdating),
		NotAfter:                    now.Add(caLifetime),
		KeyUsage:                    x509.KeyUsageCertSign,
		ExtKeyUsage:                 []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid:       true,
		IsCA:                        true,
		MaxPathLenZero:              true,
		PermittedDNSDomainsCritical: true,
	}
	for _, t := range targets {
		if ip := net.ParseIP(t.host); ip == nil {
			template.PermittedDNSDomains = append(template.PermittedDNSDomains, t.host)
		} else {
			if short := ip.To4(); short != nil {
				ip = short
			}
			template.PermittedIPRanges = append(template.PermittedIPRanges, &net.IPNet{IP: ip, Mask: net.CIDRMask(8*len(ip), 8*len(ip))})
		}
	}
	// A kind of name with no constraint would be allowed in full.
	if template.PermittedDNSDomains == nil {
		template.PermittedDNSDomains = []string{"invalid"}
	}
	if template.PermittedIPRanges == nil {
		template.ExcludedIPRanges = []*net.IPNet{
			{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)},
			{IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)},
		}
	}
	cert, err := sign(template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return &authority{cert: cert, key: key}, nil
}

// permits reports whether host is within the name constraints.
func (ca *authority) permits(host string) bool {
	if ip := net.ParseIP(host); ip != nil {
		return slices.ContainsFunc(ca.cert.PermittedIPRanges, func(r *net.IPNet) bool { return r.Contains(ip) })
	}
	return slices.ContainsFunc(ca.cert.PermittedDNSDomains, func(domain string) bool {
		return strings.HasSuffix("."+host, "."+domain)
	})
}

// leaf returns a certificate for host, whose key is never written down.
func (ca *authority) leaf(host string, now time.Time) (*tls.Certificate, error) {
	ca.mu.Lock()
	defer ca.mu.Unlock()
	if cached := ca.leaves[host]; cached != nil && validFor(cached.Leaf, now, leafRenewal) {
		return cached, nil
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"amp"}},
		NotBefore:             now.Add(-backdating),
		NotAfter:              now.Add(leafLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	cert, err := sign(template, ca.cert, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	if ca.leaves == nil || len(ca.leaves) >= maxLeaves {
		ca.leaves = map[string]*tls.Certificate{}
	}
	ca.leaves[host] = &tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key, Leaf: cert}
	return ca.leaves[host], nil
}

func sign(template, parent *x509.Certificate, subject crypto.PublicKey, key crypto.Signer) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, subject, key)
	if err != nil {
		return nil, fmt.Errorf("sign certificate: %w", err)
	}
	return x509.ParseCertificate(der)
}

// validFor reports whether cert is valid now and for a while yet.
func validFor(cert *x509.Certificate, now time.Time, while time.Duration) bool {
	return !now.Before(cert.NotBefore) && now.Add(while).Before(cert.NotAfter)
}
