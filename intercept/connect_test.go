package intercept

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// secureUpstream has a certificate for 127.0.0.1 and example.com, which is also in the returned file.
func secureUpstream(t *testing.T, handler http.HandlerFunc) (*httptest.Server, string) {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "roots.pem")
	saved := "\ufeff" + strings.ReplaceAll(string(encodePEM("CERTIFICATE", server.Certificate().Raw)), "\n", "\r\n")
	succeed(t, os.WriteFile(file, []byte(saved), 0o600))
	return server, file
}

// companyProxy tunnels every CONNECT to one address, and tells what it was asked.
func companyProxy(t *testing.T, to string, asked chan<- string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Host + " " + r.Header.Get("Proxy-Authorization")
		if r.Method != http.MethodConnect {
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		upstream, err := net.Dial("tcp", to)
		if err != nil {
			return
		}
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		var copies sync.WaitGroup
		copies.Go(func() { _, _ = io.Copy(upstream, client); upstream.Close() })
		_, _ = io.Copy(client, upstream)
		client.Close()
		copies.Wait()
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// askToConnect sends early along with the request.
func askToConnect(t *testing.T, r *rig, address, early string) (int, *tunnelConn) {
	conn, err := net.Dial("tcp", r.addr)
	succeed(t, err)
	t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n%s", address, early)
	reader := bufio.NewReader(conn)
	resp, err := http.ReadResponse(reader, &http.Request{Method: http.MethodConnect})
	succeed(t, err)
	return resp.StatusCode, newTunnelConn(conn, reader)
}

func TestOtherHostsAreTunnelledUntouched(t *testing.T) {
	other, _ := secureUpstream(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) })
	r := newRig(t, echoTarget)
	client := r.client(t, "")
	// It trusts the host's own certificate alone, as a client that pins does.
	transport := client.Transport.(*http.Transport)
	transport.TLSClientConfig, transport.ForceAttemptHTTP2 = other.Client().Transport.(*http.Transport).TLSClientConfig, true
	wantAnswer(t, 200, "HTTP/2.0")(postTo(t, client, other.URL+"/v1/messages", "{}"))
	wantAnswer(t, 200, "/v1/messages")(postTo(t, client, r.upstream.URL+"/v1/messages", "{}"))
	r.stop()
	if len(r.ledger.records) > 0 {
		t.Errorf("reported %s", r.ledger.text())
	}
}

func TestATunnelKeepsEarlyBytesAndPassesAHalfClose(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			all, _ := io.ReadAll(conn)
			fmt.Fprintf(conn, "got %s", all)
			conn.Close()
		}
	}()
	status, conn := askToConnect(t, newRig(t, unreached(t)), listener.Addr().String(), "early")
	succeed(t, conn.CloseWrite())
	reply, _ := io.ReadAll(conn)
	wantAnswer(t, 200, "got early")(status, string(reply))
}

func TestAnOpenedTunnelGoesToItsHostWhateverHostSays(t *testing.T) {
	r := newRig(t, echoTarget, func(o *Options, _ *rig) {
		wrong := httptest.NewServer(unreached(t))
		t.Cleanup(wrong.Close)
		o.Upstreams["openai"] = wrong.URL
	})
	want := r.upstream.Listener.Addr().String() + "/v1/x"
	wantAnswer(t, 200, want)(postTo(t, r.client(t, ""), "https://API.anthropic.com/v1/x", "", "Host", "api.openai.com"))

	_, conn := askToConnect(t, r, "api.anthropic.com:80", "GET http://api.openai.com/v1/x HTTP/1.0\r\n\r\n")
	reply, _ := io.ReadAll(conn)
	wantText(t, string(reply), want)

	onlyHTTP2 := r.client(t, "")
	transport := onlyHTTP2.Transport.(*http.Transport)
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP2(true)
	wantAnswer(t, 200, want)(postTo(t, onlyHTTP2, "https://api.anthropic.com/v1/x", ""))
}

func TestATargetHostIsReadAndVerifiedWithTheRunsRoots(t *testing.T) {
	gateway, roots := secureUpstream(t, startStream)
	var tag string
	r := newRig(t, unreached(t), func(o *Options, _ *rig) {
		o.TargetHosts = []string{gateway.Listener.Addr().String()}
		tag = saveRun(t, o, runs.Run{CAFiles: []string{roots + ".missing", roots}})
	})
	wantAnswer(t, 200, messageStart)(postTo(t, r.client(t, tag), gateway.URL+"/llm/v1/messages", "{}", "X-Api-Key", "sk-ant-x"))
	wantAnswer(t, 502, "certificate")(postTo(t, r.client(t, ""), gateway.URL+"/llm/v1/messages", "{}"))
	r.stop()
	wantText(t, r.ledger.text(), ":4321")
	wantText(t, r.findings(), "unread CA files: 1")
}

func TestAClientThatRejectsTheCAIsCounted(t *testing.T) {
	r := newRig(t, unreached(t))
	_, conn := askToConnect(t, r, "api.openai.com:443", "")
	if tls.Client(conn, &tls.Config{ServerName: "api.openai.com", RootCAs: x509.NewCertPool()}).Handshake() == nil {
		t.Fatal("the handshake succeeded")
	}
	_, _ = io.ReadAll(conn) // until the proxy closes it
	wantText(t, r.findings(), "failed TLS handshakes: 1; the latest: a client of api.openai.com:443")
}

func TestEveryWayOutGoesThroughTheCompanyProxy(t *testing.T) {
	far, roots := secureUpstream(t, echoTarget)
	asked := make(chan string, 1)
	company := companyProxy(t, far.Listener.Addr().String(), asked)
	var tag string
	r := newRig(t, unreached(t), func(o *Options, _ *rig) {
		o.Upstreams["openai"] = "https://example.com"
		tag = saveRun(t, o, runs.Run{Proxy: "http://me:p%40ss@" + company, CAFiles: []string{roots}})
	})
	r.roots.AddCert(far.Certificate())
	for _, c := range [][2]string{
		{"https://api.openai.com/v1/responses", "example.com:443"},
		{"https://example.com:8443/tunnelled", "example.com:8443"},
		{"http://example.com/plain", "example.com"},
	} {
		wantAnswer(t, 200, "")(postTo(t, r.client(t, tag), c[0], "{}"))
		wantText(t, await(t, asked), c[1]+" Basic bWU6cEBzcw==")
	}
}

func TestTheCompanyProxyIsTheRunsThenTheChainThenTheEnvironmentsAndNeverAmp(t *testing.T) {
	env := map[string]string{"https_proxy": "env.test:1", "NO_PROXY": "a.test, .daemon.test"}
	for _, c := range []struct {
		run               runs.Run
		chain, host, want string
	}{
		{runs.Run{Proxy: "run.test:1"}, "chain.test:1", "x.test", "http://run.test:1"},
		{runs.Run{}, "socks5://chain.test", "x.test", "socks5://chain.test"},
		{runs.Run{}, "", "x.test", "http://env.test:1"},
		{runs.Run{Proxy: "http://tag:x@LOCALHOST:9528"}, "[::1]:9528", "x.test", "http://env.test:1"},
		{runs.Run{Proxy: "run.test:1", NoProxy: "x.test"}, "", "api.x.test", "<nil>"},
		{runs.Run{Proxy: "run.test:1"}, "", "x.daemon.test", "http://run.test:1"},
		{runs.Run{}, "chain.test:1", "x.daemon.test", "<nil>"},
		{runs.Run{}, "chain.test:1", "localhost:11434", "<nil>"},
		{runs.Run{Proxy: "ftp://run.test"}, "", "x.test", "company proxy: want an http"},
	} {
		e := newExits(c.chain, func(name string) string { return env[name] }, nil)
		e.own = append(e.own, (&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 9528}).AddrPort())
		got, err := e.proxyFunc(c.run)(&url.URL{Scheme: "https", Host: c.host})
		if text := fmt.Sprint(got); err == nil && text != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%+v: got %s, %v", c, text, err)
		}
	}
}

func TestTheProxyNeverForwardsToItself(t *testing.T) {
	for _, alias := range []string{"127.0.0.1", "LocalHost.", "amp.localhost", "0.0.0.0", "[::ffff:127.0.0.1]"} {
		var self string
		r := newRig(t, unreached(t), func(o *Options, r *rig) {
			self = alias + strings.TrimPrefix(r.addr, "127.0.0.1")
			o.Upstreams["openai"] = "http://" + self
		})
		wantAnswer(t, 508, "back to amp")(postTo(t, r.directClient(t), "http://"+r.addr+"/openai/v1/responses", "{}"))
		if status, _ := askToConnect(t, r, self, ""); status != http.StatusLoopDetected {
			t.Errorf("CONNECT %s: %d", self, status)
		}
	}
}

func TestALoopThroughAnotherProxyIsRefused(t *testing.T) {
	var hop string
	r := newRig(t, unreached(t), func(o *Options, r *rig) {
		hop = newRig(t, unreached(t), func(o *Options, _ *rig) { o.Chain = r.addr }).addr
		o.Chain = hop
	})
	if status, _ := askToConnect(t, r, "x.test:443", ""); status != http.StatusBadGateway {
		t.Errorf("status %d", status)
	}
	wantText(t, r.findings(), "refused requests: 1; the latest: "+errLoop.Error())
}
