//go:build agents && linux

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// outsideHosts are those that the company's proxy reaches.
var outsideHosts = []string{"api.anthropic.com", "api.openai.com", "chatgpt.com", "git.example.test"}

func TestAgentKeepsTheEndpointInItsOwnSettings(t *testing.T) {
	forEach(t, []agent{claudePrint.wrapped(""), codexExec.wrapped("")}, func(m *machine, a agent) {
		gateway := httptest.NewServer(http.StripPrefix("/gateway", m.provider)).URL + "/gateway"
		m.useVendorEndpoints()
		m.write(".claude/settings.json", fmt.Sprintf(`{"env": {"ANTHROPIC_BASE_URL": %q}}`, gateway))
		m.setUpCodex(gateway)
		m.expectTraffic("")
		m.startAmp().lookAround(a)
	})
}

func TestUpstreamIsTrustedByTheAgentsCompanyCA(t *testing.T) {
	forEach(t, []agent{claudePrint.wrapped(byBaseURL), codexExec.wrapped(byProxy)}, func(m *machine, a agent) {
		upstream, caFile := m.serveWithCompanyCA()
		m.useVendorEndpoints()
		m.expectTraffic(upstream.URL)
		amp := m.startAmp()
		m.trust(caFile)
		amp.lookAround(a)
	})
}

// Only the company's proxy has a way to the vendors' hosts, and only the agent is told of it.
func TestAgentsCompanyProxyIsChainedThrough(t *testing.T) {
	forEach(t, inBothModes(headless...), func(m *machine, a agent) {
		upstream, caFile := m.serveWithCompanyCA()
		m.useVendorEndpoints()
		m.expectTraffic("")
		amp := m.startAmp()
		m.trust(caFile)
		m.Setenv("HTTPS_PROXY", httptest.NewServer(tunnelTo(upstream.Listener.Addr())).URL)
		amp.lookAround(a)
	})
}

// Unless told otherwise, git sends the user name in a proxy's URL only when it is challenged.
func TestGitUnderRunStillUsesTheCompanyProxy(t *testing.T) {
	isolated(t, func(m *machine) {
		upstream, caFile := m.serveWithCompanyCA()
		m.expectTraffic("")
		m.startAmp()
		m.Setenv("GIT_SSL_CAINFO", caFile)
		m.Setenv("HTTPS_PROXY", httptest.NewServer(tunnelTo(upstream.Listener.Addr())).URL)

		p := m.start("amp", "run", "--mode", byProxy, "--", "git", "ls-remote", "https://git.example.test/none")
		equal(m, "exit code", p.exitCode(), 128)
		equal(m, "git got the server's 404", strings.Contains(p.stderr(), "none/' not found"), true)
	})
}

func (m *machine) trust(caFile string) {
	m.Setenv("NODE_EXTRA_CA_CERTS", caFile)
	m.Setenv("CODEX_CA_CERTIFICATE", caFile)
}

// serveWithCompanyCA serves the provider over TLS, as loopback and as the outside hosts.
func (m *machine) serveWithCompanyCA() (server *httptest.Server, caFile string) {
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Company CA"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{NotBefore: from, NotAfter: until, DNSNames: outsideHosts, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	m.check(err)
	sign := func(template *x509.Certificate) []byte {
		der, err := x509.CreateCertificate(rand.Reader, template, ca, key.Public(), key)
		m.check(err)
		return der
	}
	caFile = m.home + "/company.pem"
	m.check(os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sign(ca)}), 0o600))
	server = httptest.NewUnstartedServer(m.provider)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{sign(leaf)}, PrivateKey: key}},
		NextProtos:   []string{"h2", "http/1.1"},
	}
	server.StartTLS()
	return server, caFile
}

// tunnelTo is a proxy that connects the outside hosts to upstream, and refuses the rest.
func tunnelTo(upstream net.Addr) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || !slices.Contains(outsideHosts, r.URL.Hostname()) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		server, err := net.Dial("tcp", upstream.String())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, buffered)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	}
}
