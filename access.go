package amp

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
	"unicode"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/certificate"
	"github.com/agent-monitor-proxy/amp/server"
)

const (
	// minSecretLength is for secrets that people choose.
	minSecretLength = 16
	// expiryWarning is how long before a certificate's end amp doctor warns of it.
	expiryWarning = 3 * 24 * time.Hour
)

// TLSConfig names the PEM files of the API's certificate. They are read again when they are renewed.
type TLSConfig struct {
	CertFile string `koanf:"certFile"`
	KeyFile  string `koanf:"keyFile"`
}

// validateAccess refuses each combination that would lay history or keys open to others.
func (c Config) validateAccess() error {
	var problems []error
	refuse := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	s := c.Server
	if (s.TLS.CertFile == "") != (s.TLS.KeyFile == "") {
		refuse("server.tls.certFile and server.tls.keyFile go together: set both, or neither")
	}
	if s.RateLimit < 0 || s.RateLimit > server.MaxRateLimit {
		refuse("server.rateLimit is %d: it must be from 1 to %d requests a second, or 0 for no limit", s.RateLimit, server.MaxRateLimit)
	}
	unsendable := func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }
	if s.Token != "" && (len(s.Token) < minSecretLength || strings.ContainsFunc(s.Token, unsendable) || strings.HasPrefix(s.Token, "al_")) {
		refuse("server.token must be at least %d ASCII characters with no space, and not a project's key: `openssl rand -hex 24` makes one", minSecretLength)
	}

	exposure := c.exposure()
	if exposure == "" {
		return errors.Join(problems...)
	}
	if s.TLS == (TLSConfig{}) && !s.BehindProxy {
		refuse("%s, so keys would cross the network in the clear: set server.tls.certFile and server.tls.keyFile, or server.behindProxy if a proxy in front does the TLS", exposure)
	}
	if s.Auth == "none" {
		refuse(`%s, where every route needs a key: take out server.auth "none"`, exposure)
	}
	if s.MasterKey != "" && len(s.MasterKey) < minSecretLength {
		refuse("%s, so server.masterKey must be at least %d characters", exposure, minSecretLength)
	}
	return errors.Join(problems...)
}

// exposure names the setting by which other machines reach amp, or is empty.
func (c Config) exposure() string {
	audit := c.Audit.Listener
	switch {
	case !c.Server.Enabled:
		return ""
	case c.Server.Host != "" && !server.IsLoopback(c.Server.Host):
		return fmt.Sprintf("server.host is %q, beyond loopback", c.Server.Host)
	case audit.Enabled && audit.Port != 0 && audit.Host != "" && !server.IsLoopback(audit.Host):
		return fmt.Sprintf("audit.listener.host is %q, beyond loopback", audit.Host)
	case c.Server.BehindProxy:
		return "server.behindProxy opens amp to other machines"
	}
	return ""
}

// loadCertificate does nothing without server.tls.
func (m *Monitor) loadCertificate() error {
	files := m.cfg.Server.TLS
	if files.CertFile == "" {
		return nil
	}
	source, err := certificate.Load(files.CertFile, files.KeyFile)
	m.certificate.Store(source)
	return err
}

func (m *Monitor) withTLS(listeners []net.Listener) []net.Listener {
	if source := m.certificate.Load(); source != nil {
		for i, l := range listeners {
			listeners[i] = tls.NewListener(l, source.ServerConfig())
		}
	}
	return listeners
}

func (m *Monitor) localCertificate() []byte {
	if source := m.certificate.Load(); source != nil {
		return source.Local()
	}
	return nil
}

func (m *Monitor) diagnoseCertificate() []adapter.Finding {
	source := m.certificate.Load()
	if source == nil {
		return nil
	}
	expires, fault := source.Status()
	findings := []adapter.Finding{{Subject: "tls", Message: "the certificate ends at " + expires.UTC().Format(time.RFC3339)}}
	if time.Until(expires) < expiryWarning {
		findings[0].Problem, findings[0].Advice = true, "Renew the files of server.tls. amp needs no restart."
	}
	if fault != nil {
		findings = append(findings, adapter.Finding{Subject: "tls", Problem: true, Message: fault.Error(), Advice: "Mend the files. Until then the last good certificate is served."})
	}
	return findings
}
