// Package certificate gives the API's listener its TLS.
//
// Other machines get the certificate of the configured files. amp's own commands
// dial loopback, which that does not name, so they ask for another: one made for
// this run, which they find in the data folder. They so reach a daemon even if
// its configured certificate has expired.
package certificate

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"
)

// localName is what commands ask for. No real host has it.
const localName = "amp.invalid"

// rereadAfter is how long the files' certificate is served before they are read again.
const rereadAfter = time.Second

// A Source serves the certificate in two PEM files, and follows its renewals.
type Source struct {
	certFile, keyFile string
	local             tls.Certificate

	mu      sync.Mutex
	current *tls.Certificate
	readAt  time.Time
	fault   error
}

// Load fails unless the files hold a certificate and its key.
func Load(certFile, keyFile string) (*Source, error) {
	s := &Source{certFile: certFile, keyFile: keyFile}
	if _, err := s.read(); err != nil {
		return nil, err
	}
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{localName}, NotAfter: time.Now().AddDate(100, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	s.local = tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}
	return s, err
}

// read keeps the last good certificate while the files are bad, as they are halfway through a renewal.
func (s *Source) read() (*tls.Certificate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.readAt) >= rereadAfter {
		pair, err := loadPair(s.certFile, s.keyFile)
		if s.readAt, s.fault = time.Now(), nil; err != nil {
			s.fault = fmt.Errorf("read server.tls.certFile and server.tls.keyFile: %w", err)
		} else {
			s.current = &pair
		}
	}
	return s.current, s.fault
}

func loadPair(certFile, keyFile string) (tls.Certificate, error) {
	cert, certErr := ReadPEM(certFile)
	key, keyErr := ReadPEM(keyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

// ReadPEM leaves out a byte order mark, which would hide the file's first block.
func ReadPEM(file string) ([]byte, error) {
	text, err := os.ReadFile(file)
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

// Status tells when the served certificate expires, and what is wrong with the files now.
func (s *Source) Status() (expires time.Time, fault error) {
	current, fault := s.read()
	return current.Leaf.NotAfter, fault
}

// ServerConfig is for the listeners.
func (s *Source) ServerConfig() *tls.Config {
	return &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if hello.ServerName == localName {
			return &s.local, nil
		}
		current, _ := s.read() // Status tells of a fault.
		return current, nil
	}}
}

// NamedAddr returns addr with a host that its listener's certificate names, as a browser needs.
// It returns addr itself if that is named, or if there is no name but a wildcard.
func NamedAddr(ctx context.Context, addr string) (string, error) {
	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}} //nolint:gosec // It reads the names, and sends nothing.
	conn, err := dialer.DialContext(ctx, "tcp", addr)
	if err != nil {
		return "", fmt.Errorf("read the certificate on %s: %w", addr, err)
	}
	defer func() { _ = conn.Close() }()
	leaf := conn.(*tls.Conn).ConnectionState().PeerCertificates[0]
	host, port, _ := net.SplitHostPort(addr)
	names := append([]string{host, "localhost"}, leaf.DNSNames...)
	for _, ip := range leaf.IPAddresses {
		names = append(names, ip.String())
	}
	for _, name := range names {
		if !strings.Contains(name, "*") && leaf.VerifyHostname(name) == nil {
			return net.JoinHostPort(name, port), nil
		}
	}
	return addr, nil
}

// Local returns the certificate that commands are to trust, for [LocalConfig].
func (s *Source) Local() []byte { return s.local.Certificate[0] }

// LocalConfig trusts the one daemon whose [Source.Local] is given.
func LocalConfig(local []byte) (*tls.Config, error) {
	parsed, err := x509.ParseCertificate(local)
	if err != nil {
		return nil, fmt.Errorf("read the daemon's certificate: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(parsed)
	return &tls.Config{ServerName: localName, RootCAs: roots}, nil
}
