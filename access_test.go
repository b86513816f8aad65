package amp_test

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/pgtest"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/server"
)

const hubToken = "a-made-up-owners-token"

func runBehindProxy(t *testing.T) keyHolder { return runReplica(t, "") }

func runReplica(t *testing.T, database string) keyHolder {
	cfg := testConfig()
	cfg.DataDir, cfg.Server.BehindProxy, cfg.Server.Token, cfg.History.URL = t.TempDir(), true, hubToken, database
	return keyHolder{t, run(t, cfg, sim.NewMachine(t.TempDir())), "Authorization", "Bearer " + hubToken}
}

// newKey gives the newest project a key, and returns the path that revokes it.
func (h keyHolder) newKey(body string) (holder keyHolder, path string) {
	keys := "/v1/projects/" + h.expect(http.StatusOK, "GET /v1/projects", "").Get("0.id").Str + "/keys"
	created := h.expect(http.StatusCreated, "POST "+keys, body)
	return h.with("X-API-Key", created.Get("apiKey").Str), keys + "/" + created.Get("id").Str
}

// everyRoute lists requests such as "GET /health", from the description that another test holds to the routes.
func (h keyHolder) everyRoute() (requests []string) {
	h.expect(http.StatusOK, "GET /api/openapi.json", "").Get("paths").ForEach(func(path, operations gjson.Result) bool {
		for method := range operations.Map() {
			requests = append(requests, strings.ToUpper(method)+" "+regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path.Str, "x"))
		}
		return true
	})
	if len(requests) < 50 {
		h.Fatalf("only %d routes are described", len(requests))
	}
	return requests
}

func TestOnAHubEveryRouteNeedsAKeyOfItsScope(t *testing.T) {
	owner := runBehindProxy(t)
	owner.newProject("shop", "notify")
	forwarder, _ := owner.newKey(`{"name":"laptop","scope":"forward"}`)
	// A ticket is the key of its own route.
	open := map[string]int{"GET /healthz": 200, "GET /ui/x": 404, "POST /api/tickets/redeem": 410}
	for _, request := range append(owner.everyRoute(), "GET /unknown", "PUT /api/sessions") {
		if status, ok := open[request]; ok {
			owner.with("X-API-Key", "").expect(status, request, "{}")
			continue
		}
		owner.with("X-API-Key", "").expect(http.StatusUnauthorized, request, "{}")
		if strings.HasPrefix(request, "POST /api/forward/") {
			continue
		}
		if status, answer := forwarder.send(request, "{}"); status != http.StatusUnauthorized && status != http.StatusForbidden {
			t.Errorf("%s answered a forwarder's key with %d: %s", request, status, answer)
		}
	}
}

func TestAProjectsKeyReadsItsOwnAlone(t *testing.T) {
	owner := runBehindProxy(t)
	span := func(name string) string {
		return `{"traceId":"` + name + `","spanId":"1","type":"llm","model":"` + name + `-model","inputTokens":5,"outputTokens":7}`
	}
	owner.ingest(span("hidden-owners"))
	owner.newProject("lab", "notify").ingest(span("hidden-labs"))
	owner.newProject("shop", "notify").ingest(span("shops"))
	reader, _ := owner.newKey(`{"name":"ann","scope":"read"}`)

	reader.reads("/api/whoami", "[project,key,scope]", `["shop","ann","read"]`)
	reader.reads("/api/instances", "#.sessionId", `["shops"]`)
	reader.reads("/api/summary", "totalTokens", "12")
	reader.reads("/api/history/usage", "totals.totalTokens", "12")
	reader.reads("/api/history/sessions", "sessions.#.id", `["shops"]`)
	reader.expect(http.StatusNotFound, "GET /api/history/sessions/hidden-labs/records", "")
	for _, request := range append(owner.everyRoute(), "GET /api/events?init=true", "GET /api/history/usage?by=model") {
		if _, answer := reader.send(request, "{}"); strings.Contains(answer, "hidden-") {
			t.Errorf("%s shows another's: %s", request, answer)
		}
	}
	reader.expect(http.StatusForbidden, "POST /v1/ingest", `{"spans":[]}`)
	tools := reader.expect(http.StatusOK, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).Get("result.tools")
	if readOnly := tools.Get("#(annotations.readOnlyHint==true)#|#").Int(); readOnly == 0 || readOnly != tools.Get("#").Int() {
		t.Errorf("a reader is offered %s", tools.Get("#.name"))
	}
}

func TestKeysAreRevokedAloneOrWithTheirProject(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { revokeKeys(runBehindProxy(t)) })
	t.Run("postgres", func(t *testing.T) {
		database := pgtest.URL(t)
		owner, other := runReplica(t, database), runReplica(t, database)
		revokeKeys(owner)

		holder := owner.newProject("lab", "notify")
		feed := must(http.DefaultClient.Do(must(http.NewRequestWithContext(patient(t), http.MethodGet,
			"http://"+other.monitor.Addr()+"/api/events?token="+holder.key, nil))(t)))(t)
		defer feed.Body.Close()
		owner.expect(http.StatusOK, "DELETE /v1/projects/"+owner.expect(http.StatusOK, "GET /v1/projects", "").Get(`#(name=="lab").id`).Str, "")
		other.with(holder.header, holder.key).expect(http.StatusUnauthorized, "GET /health", "")
		if text := must(io.ReadAll(feed.Body))(t); !strings.Contains(string(text), server.ReasonRevoked) {
			t.Errorf("the other replica's feed said %q", text)
		}
	})
}

func revokeKeys(owner keyHolder) {
	first := owner.newProject("shop", "notify")
	second, path := owner.newKey(`{"name":"ann"}`)
	project, _, _ := strings.Cut(path, "/keys")
	owner.expect(http.StatusConflict, "POST "+project+"/keys", `{"name":"ann"}`)
	owner.expect(http.StatusBadRequest, "POST "+project+"/keys", `{"name":"bob","scope":"admin"}`)
	owner.expect(http.StatusNotFound, "DELETE "+project+"/keys/none", "")
	second.expect(http.StatusUnauthorized, "POST "+project+"/keys", `{"name":"bob"}`)

	owner.expect(http.StatusOK, "DELETE "+path, "")
	second.expect(http.StatusUnauthorized, "GET /health", "")
	first.expect(http.StatusOK, "GET /health", "")
	third, _ := owner.newKey(`{"name":"ann","rateLimit":9}`)
	owner.reads(project+"/keys", "#.[name,isActive,rateLimit]", `[["default",true],["ann",false],["ann",true,9]]`)

	owner.expect(http.StatusOK, "DELETE "+project, "")
	first.expect(http.StatusUnauthorized, "GET /health", "")
	third.expect(http.StatusUnauthorized, "GET /health", "")
	owner.expect(http.StatusNotFound, "POST "+project+"/keys", `{"name":"bob"}`)
}

func TestCommandsReachADaemonWithTLSByItsFolderOrAsAHub(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	cfg, pemFile := testConfig(), filepath.Join(t.TempDir(), "both.pem")
	check(t, os.WriteFile(pemFile, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey))(t)}),
	), 0o600))
	cfg.DataDir, cfg.Server.Token, cfg.Server.TLS = t.TempDir(), hubToken, amp.TLSConfig{CertFile: pemFile, KeyFile: pemFile}
	m := run(t, cfg, sim.NewMachine(t.TempDir()))
	asHub := func(ca string) client.Target {
		return client.Target{Hub: must(client.NewHub("https://"+m.Addr(), hubToken, ca))(t)}
	}
	for _, target := range []client.Target{{Dir: datadir.Dir(cfg.DataDir)}, asHub(pemFile)} {
		daemon := must(target.Connect(patient(t)))(t)
		feed := client.Feed{Client: daemon}
		_, _, err := feed.Next(patient(t))
		feed.Close()
		check(t, err, daemon.Get(patient(t), "/v1/projects", nil))
	}
	if _, err := asHub("").Connect(patient(t)); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown authority gave %v", err)
	}
	keyHolder{t, m, "Accept", "*/*"}.expect(http.StatusBadRequest, "GET /healthz", "")
}

func TestUnsafeCombinationsAreRefusedByTheirKeys(t *testing.T) {
	files := amp.TLSConfig{CertFile: "cert.pem", KeyFile: "key.pem"}
	for _, c := range []struct {
		want   string
		change func(*amp.Config)
	}{
		{"", func(c *amp.Config) { c.Server.Host = "::1" }},
		{"", func(c *amp.Config) { c.Server.Host, c.Server.TLS = "0.0.0.0", files }},
		{"", func(c *amp.Config) { c.Server.Host, c.Server.BehindProxy = "::", true }},
		{"server.host .* server.tls.certFile .* server.behindProxy", func(c *amp.Config) { c.Server.Host = "0.0.0.0" }},
		{"audit.listener.host .* server.tls", func(c *amp.Config) { c.Audit.Listener.Host, c.Audit.Listener.Port = "::", 4317 }},
		{"server.behindProxy .* server.auth", func(c *amp.Config) { c.Server.BehindProxy, c.Server.Auth = true, "none" }},
		{"server.masterKey", func(c *amp.Config) { c.Server.BehindProxy, c.Server.MasterKey = true, "s3cret" }},
		{"server.tls.keyFile", func(c *amp.Config) { c.Server.TLS.CertFile = "cert.pem" }},
		{"server.token", func(c *amp.Config) { c.Server.Token = "s3cret" }},
		{"server.token", func(c *amp.Config) { c.Server.Token = "s3cret, but it has spaces" }},
		{"server.rateLimit", func(c *amp.Config) { c.Server.RateLimit = -1 }},
	} {
		cfg := amp.DefaultConfig()
		c.change(&cfg)
		err := cfg.Validate()
		if (err == nil) != (c.want == "") || err != nil && (!regexp.MustCompile(c.want).MatchString(err.Error()) || strings.Contains(err.Error(), "s3cret")) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
